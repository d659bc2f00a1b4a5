file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
warpdiff_add_unit_tests(results_tests ${sources})
target_link_libraries(results_tests PRIVATE warpdiff_results)
