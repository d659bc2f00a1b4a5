file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
warpdiff_add_unit_tests(ptx_tests ${sources})
target_link_libraries(ptx_tests PRIVATE warpdiff_ptx nvcc_samples)
