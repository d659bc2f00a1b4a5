file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
warpdiff_add_unit_tests(support_tests ${sources})
target_link_libraries(support_tests PRIVATE warpdiff_support)
