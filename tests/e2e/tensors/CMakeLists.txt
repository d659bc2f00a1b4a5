# Tests of tensors, float ranges and derived tolerances.
warpdiff_add_fuzzer(tensor_targets SOURCES tensor_targets.cu NO_REPLAY)
set_target_properties(tensor_targets PROPERTIES CUDA_ARCHITECTURES 75-virtual)
warpdiff_enable_warnings(tensor_targets)

warpdiff_add_tool_tests(tensor_tests e2e)
add_dependencies(tensor_tests tensor_targets)
warpdiff_test_on_fake_gpu(tensor_tests On/Tensors.*/gpu GpuOnly.*)
