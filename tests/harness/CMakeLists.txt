file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
warpdiff_add_unit_tests(harness_tests ${sources})
target_link_libraries(harness_tests PRIVATE warpdiff_harness -Wl,${WARPDIFF_COVERAGE_LINK_FLAGS})

add_subdirectory(batching)
