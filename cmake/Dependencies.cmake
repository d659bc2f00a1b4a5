# Everything is linked statically, so that a built program runs on a machine that has none of it.
find_package(CUDAToolkit REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt QUIET)
find_package(nlohmann_json QUIET)
find_package(CLI11 QUIET)
find_library(WARPDIFF_ZSTD libzstd.a)
find_library(WARPDIFF_LZ4 liblz4.a)
find_library(WARPDIFF_XXHASH libxxhash.a)
find_path(WARPDIFF_UTFCPP utf8/unchecked.h PATH_SUFFIXES utf8cpp)  # headers only

set(results fmt_FOUND nlohmann_json_FOUND CLI11_FOUND WARPDIFF_ZSTD WARPDIFF_LZ4 WARPDIFF_XXHASH WARPDIFF_UTFCPP)
set(packages libfmt-dev nlohmann-json3-dev libcli11-dev libzstd-dev liblz4-dev libxxhash-dev libutfcpp-dev)
set(missing "")
foreach(result package IN ZIP_LISTS results packages)
  if(NOT ${result})
    string(APPEND missing " ${package}")
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR "warpdiff needs these libraries, as Debian and Ubuntu name them:${missing}")
endif()
if(CUDAToolkit_VERSION VERSION_LESS 12.8)  # the first version whose runtime has cudaLibraryLoadData
  message(FATAL_ERROR "warpdiff needs CUDA 12.8 or later, and this is ${CUDAToolkit_VERSION}")
endif()

# libFuzzer comes with Clang, whichever compiler builds the rest.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(WARPDIFF_CLANG ${CMAKE_CXX_COMPILER})
else()
  find_program(WARPDIFF_CLANG clang++)
  if(NOT WARPDIFF_CLANG)
    message(FATAL_ERROR "warpdiff takes libFuzzer from Clang: install clang and libclang-rt-dev, or set WARPDIFF_CLANG")
  endif()
endif()
execute_process(COMMAND ${WARPDIFF_CLANG} -print-resource-dir
                OUTPUT_VARIABLE clang_resources OUTPUT_STRIP_TRAILING_WHITESPACE)
find_library(WARPDIFF_LIBFUZZER
             NAMES libclang_rt.fuzzer_no_main-x86_64.a libclang_rt.fuzzer_no_main.a
             HINTS ${clang_resources}/lib/linux ${clang_resources}/lib/x86_64-pc-linux-gnu
                   ${clang_resources}/lib/x86_64-unknown-linux-gnu)
if(NOT WARPDIFF_LIBFUZZER)
  message(FATAL_ERROR "libFuzzer is not in ${clang_resources}: install Clang's runtime (libclang-rt-dev)")
endif()
