add_library(instruction_forms STATIC
    families.cpp forms.cpp matrix_forms.cpp matrix_operands.cpp operands.cpp recording.cpp)
target_link_libraries(instruction_forms PUBLIC warpdiff_internal warpdiff_devices ${WARPDIFF_ZSTD})
set_target_properties(instruction_forms PROPERTIES UNITY_BUILD OFF)  # its macros have short names
warpdiff_enable_warnings(instruction_forms)

add_executable(record_instructions record.cpp)
target_link_libraries(record_instructions PRIVATE instruction_forms)
warpdiff_enable_warnings(record_instructions)

add_executable(hardware_tests bounds.cpp replay_test.cpp)
target_link_libraries(hardware_tests PRIVATE instruction_forms GTest::gtest_main)
target_compile_definitions(hardware_tests PRIVATE WARPDIFF_DEFAULT_RECORDING="${CMAKE_CURRENT_SOURCE_DIR}/recording.zst")
warpdiff_enable_warnings(hardware_tests)
gtest_discover_tests(hardware_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
warpdiff_test_narrower_simd(hardware_tests)
