# Tests that run the built tool and programs as a user would.
file(GLOB target_sources CONFIGURE_DEPENDS targets/*.cu)
warpdiff_add_fuzzer(test_targets SOURCES ${target_sources} ${PROJECT_SOURCE_DIR}/kernels/murmur2_faulty.cu)
target_include_directories(test_targets PRIVATE ${PROJECT_SOURCE_DIR})
warpdiff_enable_warnings(test_targets)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(e2e_tests ${test_sources})
target_link_libraries(e2e_tests PRIVATE warpdiff::core warpdiff_internal warpdiff_example_oracles GTest::gmock GTest::gtest_main)
target_compile_definitions(e2e_tests PRIVATE WARPDIFF_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
warpdiff_enable_warnings(e2e_tests)
add_dependencies(e2e_tests warpdiff test_targets murmur2 tag_tw int2_compare)

gtest_discover_tests(e2e_tests NO_PRETTY_VALUES TEST_FILTER "-*/gpu:GpuOnly.*")
gtest_discover_tests(e2e_tests NO_PRETTY_VALUES TEST_FILTER "*/gpu:GpuOnly.*" PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
