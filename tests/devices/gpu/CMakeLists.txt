file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
warpdiff_add_unit_tests(gpu_tests ${sources})
target_link_libraries(gpu_tests PRIVATE warpdiff_devices nvcc_samples)
