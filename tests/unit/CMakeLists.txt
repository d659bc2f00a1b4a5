function(warpdiff_add_unit_tests name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE warpdiff_internal GTest::gtest_main)
  warpdiff_enable_warnings(${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
endfunction()

# Real output of nvcc, for the fat binary reader and the parser.
set(samples ${CMAKE_CURRENT_BINARY_DIR}/samples)
file(MAKE_DIRECTORY ${samples})
function(warpdiff_add_sample name)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/ptx/sample.cu)
  add_custom_command(OUTPUT ${samples}/${name}.fatbin DEPENDS ${source} VERBATIM
                     COMMAND ${CMAKE_CUDA_COMPILER} -fatbin ${ARGN} ${source} -o ${samples}/${name}.fatbin)
  target_sources(core_tests PRIVATE ${samples}/${name}.fatbin)
endfunction()

warpdiff_add_unit_tests(core_tests
    batch/instrument_test.cpp
    input/comparing_test.cpp input/kinds_test.cpp input/mutation_test.cpp input/saving_test.cpp
    input/shrinking_test.cpp input/values_test.cpp
    ptx/link_test.cpp ptx/nvcc_output_test.cpp ptx/parser_test.cpp support/text_test.cpp)
target_sources(core_tests PRIVATE ptx/hand_written_test.cpp)
target_link_libraries(core_tests PRIVATE warpdiff::engine warpdiff::core)
target_compile_definitions(core_tests PRIVATE
    WARPDIFF_FORMAT_ONE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/input/format_one"
    WARPDIFF_SAMPLE_FOLDER="${samples}" WARPDIFF_PTXAS="${CUDAToolkit_BIN_DIR}/ptxas")
warpdiff_add_sample(plain -arch=compute_75 -lineinfo --compress-mode=none)
warpdiff_add_sample(zstd -arch=compute_75 -lineinfo --compress-mode=size)
warpdiff_add_sample(lz4 -arch=compute_75 -lineinfo --compress-mode=speed)
warpdiff_add_sample(debug -arch=compute_75 -G)
warpdiff_add_sample(several -gencode=arch=compute_80,code=[sm_80,compute_80] -gencode=arch=compute_90a,code=compute_90a)

warpdiff_add_unit_tests(simulator_tests
    sim/simulated_case.cpp sim/instructions_test.cpp sim/scheduling_test.cu sim/memory_test.cu sim/runtime_test.cu
    sim/barriers_test.cpp sim/calls_test.cu sim/definedness_test.cu sim/races_test.cu)
target_sources(simulator_tests PRIVATE runtime/calls_test.cpp runtime/memory_test.cpp)
target_sources(simulator_tests PRIVATE sim/matrix_test.cu)
set_property(SOURCE runtime/calls_test.cpp PROPERTY COMPILE_DEFINITIONS WARPDIFF_SAMPLE_FOLDER="${samples}")
add_custom_target(zstd_sample DEPENDS ${samples}/zstd.fatbin)
add_dependencies(simulator_tests zstd_sample)
add_dependencies(core_tests zstd_sample)  # so that the two never write it at once
target_link_libraries(simulator_tests PRIVATE -Wl,--whole-archive warpdiff::engine -Wl,--no-whole-archive)
# nvcc takes the member through which GoogleTest registers a test for unused (177).
target_compile_options(simulator_tests PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-diag-suppress=177>")
set_target_properties(simulator_tests PROPERTIES
    CUDA_RUNTIME_LIBRARY None CUDA_ARCHITECTURES 80-virtual LINKER_LANGUAGE CXX)
