include(${PROJECT_SOURCE_DIR}/cmake/CublasTables.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Layers.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/RuntimeTables.cmake)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
warpdiff_write_runtime_tables(${generated})
warpdiff_write_cublas_tables(${generated})
warpdiff_embed_files(${generated})

# What a target's source needs.
add_library(warpdiff_api INTERFACE)
target_include_directories(warpdiff_api INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(warpdiff_api SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_features(warpdiff_api INTERFACE cxx_std_17 cuda_std_17)

# What warpdiff's own sources need.
add_library(warpdiff_internal INTERFACE)
target_include_directories(warpdiff_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${generated})
target_link_libraries(warpdiff_internal INTERFACE warpdiff_api nlohmann_json::nlohmann_json fmt::fmt-header-only)
# Precompiled, since parsing these headers would take most of a small file's compile time.
foreach(header algorithm array bit cmath cstring deque filesystem functional map memory optional set span string
               unordered_map variant vector fmt/format.h)
  target_precompile_headers(warpdiff_internal INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
endforeach()

if(NOT WARPDIFF_HAS_CUBLAS)
  set(without_cublas EXCEPT "^cuda/blas/")
endif()

# The eight layers, lowest first. docs/architecture.md says what each is for.
warpdiff_add_layer(support)
warpdiff_add_layer(input USES support)
warpdiff_add_layer(ptx USES support)
warpdiff_add_layer(results USES input ptx)
warpdiff_add_layer(devices USES results)
warpdiff_add_layer(cuda USES devices ${without_cublas})
warpdiff_add_layer(harness USES cuda EXCEPT "^harness/entry/")
warpdiff_add_layer(tool USES results EXCEPT "^tool/main[.]cpp$")

target_link_libraries(warpdiff_support PRIVATE ${WARPDIFF_XXHASH} Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(warpdiff_support SYSTEM PRIVATE ${WARPDIFF_UTFCPP})
target_link_libraries(warpdiff_ptx PRIVATE ${WARPDIFF_ZSTD} ${WARPDIFF_LZ4})
target_link_libraries(warpdiff_tool PRIVATE CLI11::CLI11)
target_compile_definitions(warpdiff_devices PRIVATE WARPDIFF_CUDART_FOLDER="${CUDAToolkit_LIBRARY_DIR}")
# The simulator accesses each register as several types. Its arithmetic, and the harness's comparisons, must round after
# every operation in the source, so the compiler may not fuse them.
foreach(layer devices harness)
  target_compile_options(warpdiff_${layer} PRIVATE -fno-strict-aliasing -ffp-contract=off)
endforeach()
# The simulator asks for some loops to be vectorised. Where they cannot be, as under a sanitizer, they are only slower.
target_compile_options(warpdiff_devices PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)

# The entry points of the harness. A program links one of the two.
warpdiff_add_library(main harness/entry/fuzzer_main.cpp)
target_link_libraries(warpdiff_main PUBLIC warpdiff_harness PRIVATE ${WARPDIFF_LIBFUZZER})
warpdiff_add_library(whole_program harness/entry/whole_program_start.cpp)
target_link_libraries(warpdiff_whole_program PUBLIC warpdiff_harness)

# The names that AddFuzzer.cmake and AddProgram.cmake use, here and in an installed package.
foreach(name cuda harness main whole_program)
  add_library(warpdiff::${name} ALIAS warpdiff_${name})
endforeach()

# What `warpdiff run` preloads into a whole program that plain nvcc built. It exports what an executable of warpdiff's
# does, under the same name. -Bsymbolic is for programs that have variables with the names of the driver's functions.
string(JOIN "; " entry_points ${WARPDIFF_ENTRY_POINTS})
file(CONFIGURE OUTPUT ${generated}/entry_points.map CONTENT "{ global: ${entry_points}; local: *; };\n")
file(CONFIGURE OUTPUT ${generated}/nothing.c CONTENT "")
add_library(warpdiff_cudart MODULE ${generated}/nothing.c)
target_link_libraries(warpdiff_cudart PRIVATE
    -Wl,--whole-archive warpdiff_whole_program warpdiff_cuda -Wl,--no-whole-archive)
target_link_options(warpdiff_cudart PRIVATE LINKER:-soname,libcuda.so.1
    "LINKER:--version-script,${generated}/entry_points.map" LINKER:-Bsymbolic LINKER:--no-undefined)

# It is preloaded beside that, and has only the name and the symbol version of libcudart.so, so that the real one need
# not be found. A file can have only one name. It is a filter on the other, where dlsym then finds the functions. As a
# dependency, that name would make the Debian package need a driver.
set(soname libcudart.so.${CUDAToolkit_VERSION_MAJOR})
file(CONFIGURE OUTPUT ${generated}/cudart.map CONTENT "${soname} { local: *; };\n")
add_library(warpdiff_cudart_name MODULE ${generated}/nothing.c)
target_link_options(warpdiff_cudart_name PRIVATE "LINKER:-soname,${soname}"
    "LINKER:--version-script,${generated}/cudart.map" LINKER:--filter=libcuda.so.1)
set_target_properties(warpdiff_cudart warpdiff_cudart_name PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_ARCHIVE_OUTPUT_DIRECTORY})

# An object file and not an archive, which the linker would skip since a sanitizer has weak definitions of its own.
add_library(warpdiff_sanitizers OBJECT harness/entry/sanitizer_defaults.cpp)
add_library(warpdiff::sanitizers ALIAS warpdiff_sanitizers)
warpdiff_enable_warnings(warpdiff_sanitizers)

# The warpdiff executable.
list(JOIN WARPDIFF_SANITIZER_FLAGS "," sanitizer_flags)
list(JOIN WARPDIFF_COVERAGE_FLAGS "," coverage_flags)
configure_file(tool/build/toolchain.hpp.in toolchain.hpp.in @ONLY)
file(GENERATE OUTPUT ${generated}/toolchain.hpp INPUT ${CMAKE_CURRENT_BINARY_DIR}/toolchain.hpp.in)
add_executable(warpdiff tool/main.cpp)
add_executable(warpdiff::tool ALIAS warpdiff)
target_link_libraries(warpdiff PRIVATE warpdiff_tool warpdiff_internal)
warpdiff_enable_warnings(warpdiff)
add_dependencies(warpdiff warpdiff_main warpdiff_cudart warpdiff_cudart_name warpdiff_sanitizers)  # for build and run
