find_package(benchmark REQUIRED)

warpdiff_add_fuzzer(throughput SOURCES throughput.cu large_grid.cu)
warpdiff_add_fuzzer(everyday SOURCES everyday.cu NO_REPLAY)
warpdiff_add_fuzzer(offsets SOURCES offsets.cu NO_REPLAY)
set_target_properties(offsets PROPERTIES CUDA_ARCHITECTURES 80-virtual)
warpdiff_add_fuzzer(scaling SOURCES scaling.cu)
warpdiff_add_fuzzer(large_library SOURCES large_library.cpp NO_REPLAY)
target_include_directories(large_library PRIVATE ${PROJECT_SOURCE_DIR})

add_executable(throughput_host_work throughput.cu host_work/host_work.cpp)
target_include_directories(throughput_host_work PRIVATE host_work)
target_link_options(throughput_host_work PRIVATE LINKER:--wrap=__cudaPushCallConfiguration)

file(GLOB zoo_cases CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/zoo/*.cu)
set_source_files_properties(${PROJECT_SOURCE_DIR}/zoo/pdl_missing_wait.cu
    PROPERTIES COMPILE_OPTIONS -gencode=arch=compute_90,code=compute_90)
file(GLOB wgmma_cases CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/zoo/wgmma_*.cu)
set_source_files_properties(${wgmma_cases} PROPERTIES COMPILE_OPTIONS -gencode=arch=compute_90a,code=compute_90a)

# The yardstick: the same sources as a hand-written harness would run them, on plain libFuzzer and the real CUDA runtime.
function(warpdiff_add_baseline name)
  add_executable(${name} ${ARGN} baseline/baseline.cpp)
  target_include_directories(${name} PRIVATE baseline)
  target_link_libraries(${name} PRIVATE CUDA::cudart_static)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  target_compile_options(${name} PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=fuzzer> $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fsanitize=fuzzer-no-link>)
  set_target_properties(${name} PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CUDA_HOST_COMPILER MATCHES "clang[^/]*$")
  warpdiff_add_baseline(throughput_baseline throughput.cu large_grid.cu)
  warpdiff_add_baseline(everyday_baseline EXCLUDE_FROM_ALL everyday.cu)
  warpdiff_add_baseline(zoo_baseline EXCLUDE_FROM_ALL ${zoo_cases})
  set_target_properties(zoo_baseline PROPERTIES CUDA_ARCHITECTURES 80-virtual)
endif()

# Targets as a unit test would run them: a loop of uniformly random cases, with no fuzzer.
function(warpdiff_add_random_loop name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN} baseline/baseline.cpp)
  target_include_directories(${name} PRIVATE baseline)
  target_compile_definitions(${name} PRIVATE RANDOM_DRIVER)
  set_target_properties(${name} PROPERTIES CUDA_STANDARD 20 CUDA_ARCHITECTURES 80-virtual)
endfunction()

warpdiff_add_random_loop(zoo_random_loop ${zoo_cases})
warpdiff_add_random_loop(product_alone product_alone.cu)

add_library(micro_sample OBJECT ${PROJECT_SOURCE_DIR}/kernels/murmur2.cu)
target_include_directories(micro_sample PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(micro_sample PRIVATE -lineinfo)
set_target_properties(micro_sample PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 75-virtual)

add_executable(micro micro.cpp)
add_dependencies(micro micro_sample)
target_compile_definitions(micro PRIVATE WARPDIFF_SAMPLE_PTX="$<TARGET_OBJECTS:micro_sample>")
target_link_libraries(micro PRIVATE warpdiff_results warpdiff_internal benchmark::benchmark_main)
warpdiff_enable_warnings(micro)

# Whole programs: the simulator's time over that of the same loop on the host.
warpdiff_add_program(slowdown slowdown.cu)
warpdiff_add_program(wgmma_product wgmma_product.cu)
set_target_properties(wgmma_product PROPERTIES CUDA_ARCHITECTURES 90a-virtual)
warpdiff_add_program(everyday_slowdown everyday_slowdown.cu)

# CUB makes these slow to compile, so only bench/throughput builds them.
set_target_properties(everyday everyday_slowdown PROPERTIES EXCLUDE_FROM_ALL TRUE)
