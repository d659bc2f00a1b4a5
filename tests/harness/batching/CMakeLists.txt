# Tests that drive the harness itself, to see what the tool never shows: how a case fares inside a batch.
add_executable(batching_tests
    batching_test.cpp confirming_test.cpp kept_memory.cu mixed_endings.cu shortcuts_test.cpp small_targets.cu)
target_link_libraries(batching_tests PRIVATE
    -Wl,--whole-archive warpdiff_cuda -Wl,--no-whole-archive warpdiff_harness warpdiff_internal GTest::gmock
    GTest::gtest_main
    -Wl,${WARPDIFF_COVERAGE_LINK_FLAGS})
target_include_directories(batching_tests PRIVATE ../../common)
set_target_properties(batching_tests PROPERTIES CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
target_compile_options(batching_tests PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
if(CMAKE_CUDA_HOST_COMPILER MATCHES "clang[^/]*$")
  list(TRANSFORM WARPDIFF_COVERAGE_FLAGS PREPEND -Xcompiler= OUTPUT_VARIABLE through_nvcc)
  list(FILTER through_nvcc EXCLUDE REGEX pc-table)
  target_compile_options(batching_tests PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${through_nvcc}>")
  target_compile_definitions(batching_tests PRIVATE WARPDIFF_HAS_HOST_COVERAGE)
endif()
if(WARPDIFF_HAS_CUBLAS)
  target_compile_definitions(batching_tests PRIVATE WARPDIFF_TESTS_CUBLAS)
endif()
warpdiff_enable_warnings(batching_tests)

gtest_discover_tests(batching_tests TEST_FILTER "-GpuOnly.*:OnFakeGpu.*" PROPERTIES LABELS unit)
gtest_discover_tests(batching_tests TEST_FILTER "GpuOnly.*" PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
warpdiff_test_on_fake_gpu(batching_tests GpuOnly.* OnFakeGpu.* EXCEPT *Cublas*)
