find_package(GTest REQUIRED)
include(GoogleTest)

# GoogleTest and the JSON library take most of the time to compile a test file.
function(warpdiff_unite_tests target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  warpdiff_unite_by_folder(${target})
  # Optimising a test's own code takes longer than running it.
  target_compile_options(${target} BEFORE PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
endfunction()

set(WARPDIFF_NVCC_COMMAND ${CMAKE_CUDA_COMPILER})
if(CMAKE_CUDA_HOST_COMPILER)
  list(APPEND WARPDIFF_NVCC_COMMAND -ccbin ${CMAKE_CUDA_HOST_COMPILER})
endif()

# In a conda environment these lie beside nvcc's link, not in the toolkit's own folder.
cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH nvcc_folder)
find_program(WARPDIFF_PTXAS ptxas HINTS ${CUDAToolkit_BIN_DIR} ${nvcc_folder} REQUIRED)
find_program(WARPDIFF_FATBINARY fatbinary HINTS ${CUDAToolkit_BIN_DIR} ${nvcc_folder} REQUIRED)

# The tests of one layer, which may call it and the layers below it.
function(warpdiff_add_unit_tests name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/tests/common)
  target_link_libraries(${name} PRIVATE warpdiff_internal GTest::gmock GTest::gtest_main)
  warpdiff_enable_warnings(${name})
  warpdiff_unite_tests(${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
endfunction()

# Has CTest also run some of an executable's GPU tests on the fake GPU of devices/fake_gpu/. The patterns are GoogleTest's.
#
# warpdiff_test_on_fake_gpu(<name> <pattern>... [EXCEPT <pattern>...])
set(WARPDIFF_FAKE_GPU_FOLDER ${PROJECT_BINARY_DIR}/fake_gpu)
function(warpdiff_test_on_fake_gpu name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" EXCEPT)
  list(JOIN arg_UNPARSED_ARGUMENTS ":" included)
  list(JOIN arg_EXCEPT ":" excluded)
  add_dependencies(${name} fake_gpu)
  gtest_discover_tests(${name} NO_PRETTY_VALUES TEST_FILTER "${included}-${excluded}" TEST_PREFIX fake_gpu.
      PROPERTIES LABELS fake_gpu ENVIRONMENT WARPDIFF_REQUIRE_FAKE_GPU=1
      ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${WARPDIFF_FAKE_GPU_FOLDER})
endfunction()

add_subdirectory(common)

# One folder for each layer of src/.
foreach(layer support input ptx results devices cuda harness tool)
  add_subdirectory(${layer})
endforeach()

# Tests that span the layers.
add_subdirectory(layers)
add_subdirectory(e2e)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_subdirectory(readers)
endif()
