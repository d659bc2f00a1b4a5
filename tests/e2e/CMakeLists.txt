# Tests that run the built tool and programs as a user would.
file(GLOB target_sources CONFIGURE_DEPENDS targets/*.cu)
warpdiff_add_fuzzer(test_targets SOURCES ${target_sources} ${PROJECT_SOURCE_DIR}/kernels/murmur2_faulty.cu)
target_include_directories(test_targets PRIVATE ${PROJECT_SOURCE_DIR})
warpdiff_enable_warnings(test_targets)

# One object, linked as each kind of program that `warpdiff run` may be given.
add_library(whole_program_object OBJECT programs/whole_program.cu)
set_target_properties(whole_program_object PROPERTIES CUDA_ARCHITECTURES 75-virtual CUDA_RUNTIME_LIBRARY None)
target_compile_options(whole_program_object PRIVATE -lineinfo)
warpdiff_enable_warnings(whole_program_object)
warpdiff_add_program(whole_program $<TARGET_OBJECTS:whole_program_object>)
add_executable(whole_program_shared_runtime $<TARGET_OBJECTS:whole_program_object>)
target_link_libraries(whole_program_shared_runtime PRIVATE CUDA::cudart)
add_executable(whole_program_static_runtime $<TARGET_OBJECTS:whole_program_object>)
target_link_libraries(whole_program_static_runtime PRIVATE CUDA::cudart_static)
set_target_properties(whole_program_shared_runtime whole_program_static_runtime PROPERTIES LINKER_LANGUAGE CXX)

warpdiff_add_fuzzer(separable_targets targets/separable/targets.cu targets/separable/table.cu)
set_target_properties(separable_targets PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_compile_options(separable_targets PRIVATE --default-stream=per-thread)
warpdiff_enable_warnings(separable_targets)

warpdiff_add_fuzzer(real_stream_targets targets/real_streams/targets.cu)
warpdiff_enable_warnings(real_stream_targets)

foreach(lack lines ptx)
  add_library(without_${lack} OBJECT targets/gaps/bare.cu)
  target_compile_definitions(without_${lack} PRIVATE KERNEL=lacks_${lack} LAUNCH=launch_without_${lack})
  set_target_properties(without_${lack} PROPERTIES CUDA_RUNTIME_LIBRARY None)
endforeach()
list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^([0-9]+[a-z]?).*" "\\1-real" OUTPUT_VARIABLE only_cubins)
set_target_properties(without_ptx PROPERTIES CUDA_ARCHITECTURES "${only_cubins}")
warpdiff_add_fuzzer(gap_targets SOURCES targets/gaps/targets.cu LIBRARIES without_lines without_ptx)
warpdiff_enable_warnings(gap_targets)

warpdiff_add_tool_tests(e2e_tests e2e ${PROJECT_SOURCE_DIR}/oracles/murmur2.cpp)
target_include_directories(e2e_tests PRIVATE ${PROJECT_SOURCE_DIR})
add_dependencies(e2e_tests test_targets gap_targets separable_targets real_stream_targets murmur2 tag_tw int2_compare zoo)
add_dependencies(e2e_tests whole_program whole_program_shared_runtime whole_program_static_runtime sanitized_targets)
if(TARGET CUDA::cublas)
  warpdiff_add_fuzzer(cublas_stream_targets SOURCES targets/real_streams/cublas_targets.cu LIBRARIES CUDA::cublas)
  warpdiff_enable_warnings(cublas_stream_targets)
  add_dependencies(e2e_tests cublas_stream_targets)
endif()

# Those that need neither a cubin, NVIDIA's runtime, a GPU's speed nor a GPU that processes share.
warpdiff_test_on_fake_gpu(e2e_tests
    GpuOnly.*RuinsTheContext* GpuOnly.AsShipped* FakeGpuOnly.*
    On/Campaigns.AKnownBug*/gpu On/Campaigns.AWorker*/gpu On/CampaignOnGpu.AWorker*/gpu
    On/Findings.AReadPast*/gpu On/Findings.AMisaligned*/gpu On/Findings.*Assertion*/gpu On/Findings.AnEndless*/gpu
    On/Findings.*HostCrash*/gpu On/Findings.*CrossCheck*/gpu On/Findings.*ShareState*/gpu
    On/LibFuzzer.*Artifact*/gpu On/LibFuzzer.Merge*/gpu On/LibFuzzer.ASignal*/gpu
    On/ReferenceKernels.*Corpus*/gpu On/ReferenceKernels.EachReproducer*/gpu On/Runtime.*StayClean*/gpu
    On/Taint.*/gpu On/Residency.ALaunch*/gpu On/Residency.ARecursion*/gpu
    On/KeptState*/gpu
    On/CleanVerdict.AWeak*/gpu On/CleanVerdict.AResidual*/gpu On/Graphs.*/gpu On/RealStreams*/gpu
    On/Api.AnInstance*/gpu On/Api.*Pool*/gpu On/Searching.ALongLoop*/gpu On/Summary.*/gpu On/Suppressing.*/gpu)

add_subdirectory(whole_programs)
add_subdirectory(loading)
add_subdirectory(ordering)
add_subdirectory(allocators)
add_subdirectory(threads)
add_subdirectory(machine_model)
add_subdirectory(hopper)
add_subdirectory(large)
add_subdirectory(textures)
add_subdirectory(triage)
add_subdirectory(reports)
add_subdirectory(tensors)
add_subdirectory(integration)
if(WARPDIFF_INSTALL)
  add_subdirectory(adoption)
endif()
