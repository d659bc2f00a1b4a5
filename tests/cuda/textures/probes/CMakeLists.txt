# Built as without warpdiff. tests/e2e/textures/probes_test.cpp compares what it prints on the simulator with a recording.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(texture_probes ../../driver/main.cpp ${sources})
target_link_libraries(texture_probes PRIVATE CUDA::cuda_driver CUDA::cudart Threads::Threads)
set_target_properties(texture_probes PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
warpdiff_compile_as_driver_test(texture_probes)
