file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
warpdiff_add_unit_tests(input_tests ${sources})
target_link_libraries(input_tests PRIVATE warpdiff_input)
target_compile_definitions(input_tests PRIVATE WARPDIFF_RELEASED_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/released")
