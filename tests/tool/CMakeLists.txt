file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
warpdiff_add_unit_tests(tool_tests ${sources})
target_link_libraries(tool_tests PRIVATE warpdiff_tool)
target_compile_options(tool_tests PRIVATE -O0)
