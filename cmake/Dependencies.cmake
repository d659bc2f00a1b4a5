# Everything is linked statically, so that a built program runs on a machine that has none of it.
find_package(CUDAToolkit REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)

find_library(WARPDIFF_BOOST_CONTEXT libboost_context.a REQUIRED)
find_library(WARPDIFF_ZSTD libzstd.a REQUIRED)
find_library(WARPDIFF_LZ4 liblz4.a REQUIRED)
find_library(WARPDIFF_XXHASH libxxhash.a REQUIRED)

# libFuzzer comes with Clang, whichever compiler builds the rest.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(WARPDIFF_CLANG ${CMAKE_CXX_COMPILER})
else()
  find_program(WARPDIFF_CLANG clang++ REQUIRED)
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
