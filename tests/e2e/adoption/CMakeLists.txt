# Tests of warpdiff as a stranger gets it: packaged or fetched, in a project of their own.
foreach(way packaged fetched)
  add_test(NAME adoption.${way}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-project ${way} ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/adopted/${way})
  set_tests_properties(adoption.${way} PROPERTIES
      FIXTURES_SETUP ${way} LABELS adoption PROCESSORS 2 TIMEOUT 900 ENVIRONMENT CUDACXX=${CMAKE_CUDA_COMPILER})
endforeach()

add_executable(adoption_tests packaged_test.cpp project_test.cpp)
target_link_libraries(adoption_tests PRIVATE sandbox)
warpdiff_enable_warnings(adoption_tests)
gtest_discover_tests(adoption_tests NO_PRETTY_VALUES TEST_FILTER "-*gpu:Fetched.*"
                     PROPERTIES LABELS adoption FIXTURES_REQUIRED packaged)
gtest_discover_tests(adoption_tests NO_PRETTY_VALUES TEST_FILTER "*gpu"
                     PROPERTIES LABELS gpu RESOURCE_LOCK gpu FIXTURES_REQUIRED packaged)
gtest_discover_tests(adoption_tests TEST_FILTER "Fetched.*" PROPERTIES LABELS adoption FIXTURES_REQUIRED fetched)
