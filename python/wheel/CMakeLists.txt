# What scikit-build-core runs to make the wheel. It holds the module, and all of an installed warpdiff in native/.
#
# With -DWARPDIFF_BUILT=FOLDER it compiles nothing, and takes the files of that build, which must have been configured
# with WARPDIFF_BUILD_PYTHON.
cmake_minimum_required(VERSION 3.22)
project(warpdiff_wheel LANGUAGES NONE)

set(WARPDIFF_BUILT "" CACHE PATH "A finished build of warpdiff, as an absolute path")
if(NOT WARPDIFF_BUILT)
  # The simulator is quicker when Clang compiles it, and libFuzzer needs Clang anyway.
  find_program(WARPDIFF_WHEEL_CC clang)
  find_program(WARPDIFF_WHEEL_CXX clang++)
  if(WARPDIFF_WHEEL_CC AND WARPDIFF_WHEEL_CXX AND NOT DEFINED ENV{CXX} AND NOT DEFINED CMAKE_CXX_COMPILER)
    set(CMAKE_C_COMPILER ${WARPDIFF_WHEEL_CC})
    set(CMAKE_CXX_COMPILER ${WARPDIFF_WHEEL_CXX})
  endif()
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME PATH_SUFFIXES bin PATHS /usr/local/cuda)
  if(NOT CMAKE_CUDA_COMPILER)
    message(FATAL_ERROR "Building warpdiff from its source needs the CUDA Toolkit: see docs/python.md")
  endif()
  enable_language(C CXX CUDA)
  set(WARPDIFF_BUILD_PYTHON ON)
  set(WARPDIFF_INSTALL ON)
  add_subdirectory(../.. built EXCLUDE_FROM_ALL)  # which also keeps its install rules from running here
  add_custom_target(packed ALL)
  add_dependencies(packed warpdiff warpdiff_python)
  set(WARPDIFF_BUILT ${CMAKE_CURRENT_BINARY_DIR}/built)
endif()

install(CODE "set(built [[${WARPDIFF_BUILT}]])")
install(CODE [[
  execute_process(COMMAND ${CMAKE_COMMAND} --install ${built} --prefix ${CMAKE_INSTALL_PREFIX}/warpdiff/native
                  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${CMAKE_COMMAND} --install ${built} --prefix ${CMAKE_INSTALL_PREFIX} --component python
                  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB module ${CMAKE_INSTALL_PREFIX}/warpdiff/_engine.*.so)
  if(NOT module)
    message(FATAL_ERROR "${built} was configured without -DWARPDIFF_BUILD_PYTHON=ON")
  endif()
]])
