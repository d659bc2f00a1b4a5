# Tests that run the built tool and programs only wait for those, so compiling is what takes their time.
add_library(sandbox STATIC recordings.cpp sandbox.cpp)
target_include_directories(sandbox PUBLIC .)
target_link_libraries(sandbox PUBLIC warpdiff_results warpdiff_internal GTest::gmock GTest::gtest_main)
target_compile_definitions(sandbox PUBLIC WARPDIFF_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" WARPDIFF_CLANG="${WARPDIFF_CLANG}"
    WARPDIFF_NVCC="${CMAKE_CUDA_COMPILER}")
target_compile_options(sandbox PUBLIC -O0)
target_precompile_headers(sandbox PUBLIC <gmock/gmock.h> <nlohmann/json.hpp>)
warpdiff_enable_warnings(sandbox)

# Of every *_test.cpp in the current folder, and the further sources.
function(warpdiff_add_tool_tests name label)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name} ${sources} ${ARGN})
  target_link_libraries(${name} PRIVATE sandbox)
  warpdiff_enable_warnings(${name})
  warpdiff_unite_tests(${name})
  add_dependencies(${name} warpdiff)
  gtest_discover_tests(${name} NO_PRETTY_VALUES TEST_FILTER "-*gpu:GpuOnly.*" PROPERTIES LABELS ${label})
  gtest_discover_tests(${name} NO_PRETTY_VALUES TEST_FILTER "*gpu:GpuOnly.*" PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
endfunction()

# Real output of nvcc, for the tests that read fat binaries and PTX. They link to `nvcc_samples`.
set(WARPDIFF_SAMPLE_FOLDER ${CMAKE_CURRENT_BINARY_DIR}/samples CACHE INTERNAL "Where the tests find nvcc's output")
file(MAKE_DIRECTORY ${WARPDIFF_SAMPLE_FOLDER})
set(samples)
macro(warpdiff_add_sample name)
  set(sample ${WARPDIFF_SAMPLE_FOLDER}/${name}.fatbin)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/sample.cu)
  add_custom_command(OUTPUT ${sample} DEPENDS ${source} VERBATIM
                     COMMAND ${WARPDIFF_NVCC_COMMAND} -fatbin ${ARGN} ${source} -o ${sample})
  list(APPEND samples ${sample})
endmacro()
warpdiff_add_sample(plain -arch=compute_75 -lineinfo --compress-mode=none)
warpdiff_add_sample(zstd -arch=compute_75 -lineinfo --compress-mode=size)
warpdiff_add_sample(lz4 -arch=compute_75 -lineinfo --compress-mode=speed)
warpdiff_add_sample(debug -arch=compute_75 -G)
warpdiff_add_sample(several -gencode=arch=compute_80,code=[sm_80,compute_80] -gencode=arch=compute_90a,code=compute_90a)
add_custom_target(make_nvcc_samples DEPENDS ${samples})

add_library(nvcc_samples INTERFACE)
add_dependencies(nvcc_samples make_nvcc_samples)
target_compile_definitions(nvcc_samples INTERFACE
    WARPDIFF_SAMPLE_FOLDER="${WARPDIFF_SAMPLE_FOLDER}" WARPDIFF_PTXAS="${WARPDIFF_PTXAS}")
