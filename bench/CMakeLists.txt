find_package(benchmark REQUIRED)

warpdiff_add_fuzzer(throughput SOURCES throughput.cu)

# The yardstick: the same source as a hand-written harness would run it, on plain libFuzzer and the real CUDA runtime.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CUDA_HOST_COMPILER MATCHES "clang[^/]*$")
  add_executable(throughput_baseline throughput.cu baseline/baseline.cpp)
  target_include_directories(throughput_baseline PRIVATE baseline)
  target_link_libraries(throughput_baseline PRIVATE CUDA::cudart_static)
  target_link_options(throughput_baseline PRIVATE -fsanitize=fuzzer)
  target_compile_options(throughput_baseline PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=fuzzer> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fsanitize=fuzzer-no-link>)
  set_target_properties(throughput_baseline PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
endif()

add_library(micro_sample OBJECT ${PROJECT_SOURCE_DIR}/kernels/murmur2.cu)
target_include_directories(micro_sample PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(micro_sample PRIVATE -lineinfo)
set_target_properties(micro_sample PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 75-virtual)

add_executable(micro micro.cpp)
add_dependencies(micro micro_sample)
target_compile_definitions(micro PRIVATE WARPDIFF_SAMPLE_PTX="$<TARGET_OBJECTS:micro_sample>")
target_link_libraries(micro PRIVATE warpdiff::core warpdiff_internal benchmark::benchmark_main)
warpdiff_enable_warnings(micro)
