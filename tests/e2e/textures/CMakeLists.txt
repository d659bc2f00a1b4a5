# Tests of arrays, textures and surfaces on both devices. tests/cuda/textures/ has the simulator's own.
warpdiff_add_fuzzer(texture_targets SOURCES texture_targets.cu NO_REPLAY)
warpdiff_enable_warnings(texture_targets)

warpdiff_add_tool_tests(texture_e2e_tests e2e)
target_link_libraries(texture_e2e_tests PRIVATE ${WARPDIFF_ZSTD})
add_dependencies(texture_e2e_tests texture_targets)
if(TARGET CUDA::cuda_driver)
  add_dependencies(texture_e2e_tests texture_probes)
endif()
warpdiff_test_on_fake_gpu(texture_e2e_tests On/Textures.*/gpu)
