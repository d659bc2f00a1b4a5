function(warpdiff_add_unit_tests name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE warpdiff_internal GTest::gtest_main)
  warpdiff_enable_warnings(${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
endfunction()

warpdiff_add_unit_tests(simulator_tests
    sim/simulated_case.cpp sim/instructions_test.cpp sim/scheduling_test.cu sim/memory_test.cu sim/runtime_test.cu)
target_link_libraries(simulator_tests PRIVATE -Wl,--whole-archive warpdiff::engine -Wl,--no-whole-archive)
# nvcc takes the member through which GoogleTest registers a test for unused (177).
target_compile_options(simulator_tests PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-diag-suppress=177>")
set_target_properties(simulator_tests PROPERTIES
    CUDA_RUNTIME_LIBRARY None CUDA_ARCHITECTURES 75-virtual LINKER_LANGUAGE CXX)
