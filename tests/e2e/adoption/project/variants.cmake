# The same kernels and target, as other projects build them.
add_library(target OBJECT target.cpp)
target_link_libraries(target PRIVATE warpdiff::main)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
foreach(name lines no_lines no_ptx)
  add_library(${name} OBJECT whole.cu)
endforeach()
target_compile_options(lines PRIVATE -lineinfo)
set_target_properties(no_ptx PROPERTIES CUDA_ARCHITECTURES "80-real;90-real")

add_library(shared_runtime SHARED $<TARGET_OBJECTS:lines>)
target_link_libraries(shared_runtime PRIVATE CUDA::cudart)
add_library(private_runtime SHARED $<TARGET_OBJECTS:lines>)
target_link_libraries(private_runtime PRIVATE CUDA::cudart_static)
set_target_properties(shared_runtime private_runtime PROPERTIES LINKER_LANGUAGE CXX CUDA_RUNTIME_LIBRARY None)

foreach(name shared_runtime private_runtime no_lines no_ptx)
  warpdiff_add_fuzzer(with_${name} SOURCES $<TARGET_OBJECTS:target> LIBRARIES ${name} NO_REPLAY)
endforeach()

add_library(resolved STATIC clamp.cu bound.cu)
target_compile_options(resolved PRIVATE -lineinfo)
set_target_properties(resolved PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)
warpdiff_add_fuzzer(with_sanitizer SOURCES $<TARGET_OBJECTS:target> LIBRARIES resolved SANITIZE address NO_REPLAY)

if(TARGET CUDA::cublas)
  warpdiff_add_fuzzer(with_cublas SOURCES cublas_target.cu LIBRARIES CUDA::cublas NO_REPLAY)
endif()
