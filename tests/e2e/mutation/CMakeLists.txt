# Tests of `warpdiff mutate`.
warpdiff_add_fuzzer(mutation_targets SOURCES mutation_targets.cu NO_REPLAY)
set_target_properties(mutation_targets PROPERTIES CUDA_ARCHITECTURES 80-virtual)
warpdiff_enable_warnings(mutation_targets)

warpdiff_add_tool_tests(mutation_tests e2e)
add_dependencies(mutation_tests mutation_targets from_ptx)
if(TARGET nvrtc_targets)
  add_dependencies(mutation_tests nvrtc_targets)
  target_compile_definitions(mutation_tests PRIVATE WARPDIFF_HAS_NVRTC)
endif()
