# The module warpdiff._engine: the harness and all below it, for a Python process. wheel/ puts it into a package.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
if(NOT TARGET Python::SABIModule)  # CMake before 3.26 does not know the stable ABI, which on Linux needs only the headers
  add_library(Python::SABIModule INTERFACE IMPORTED)
  target_include_directories(Python::SABIModule INTERFACE ${Python_INCLUDE_DIRS})
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# From Python 3.12 on, one build serves every later version.
file(GLOB sources CONFIGURE_DEPENDS engine/*.cpp)
nanobind_add_module(warpdiff_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN warpdiff ${sources})
set_target_properties(warpdiff_python PROPERTIES
    OUTPUT_NAME _engine LIBRARY_OUTPUT_DIRECTORY ${CMAKE_ARCHIVE_OUTPUT_DIRECTORY} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(warpdiff_python PRIVATE
    warpdiff_internal -Wl,--whole-archive warpdiff_harness warpdiff_cuda -Wl,--no-whole-archive ${WARPDIFF_LIBFUZZER})
# The module exports none of CUDA's functions, so a library in the process that links CUDA gets NVIDIA's, as usual.
file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit__engine; local: *; };\n")
target_link_options(warpdiff_python PRIVATE "LINKER:--version-script,${CMAKE_CURRENT_BINARY_DIR}/exports.map")
warpdiff_enable_warnings(warpdiff_python)
install(TARGETS warpdiff_python DESTINATION warpdiff COMPONENT python EXCLUDE_FROM_ALL)
file(GLOB terms ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${terms} DESTINATION warpdiff/native/share/doc/warpdiff/third-party RENAME nanobind.txt
        COMPONENT python EXCLUDE_FROM_ALL)

if(WARPDIFF_BUILD_TESTS)
  add_subdirectory(tests)
endif()
