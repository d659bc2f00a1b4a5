# warpdiff_add_fuzzer(<name> [SOURCES] <source>... [LIBRARIES <library>...])
#
# Adds an executable that holds the sources' targets. It is a libFuzzer binary, and a PROGRAM for the warpdiff tool.
function(warpdiff_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  set(sources ${arg_UNPARSED_ARGUMENTS} ${arg_SOURCES})
  if(NOT sources)
    message(FATAL_ERROR "warpdiff_add_fuzzer(${name}) needs at least one source")
  endif()
  add_executable(${name} ${sources})
  list(REMOVE_ITEM arg_LIBRARIES CUDA::cuda_driver cuda)  # warpdiff stands in for it, so the simulator needs none
  # warpdiff comes first and whole, so that no library's CUDA::cudart_static is ever searched.
  target_link_libraries(${name} PRIVATE
      -Wl,--whole-archive warpdiff::main warpdiff::engine -Wl,--no-whole-archive ${arg_LIBRARIES})
  target_link_libraries(${name} PRIVATE -Wl,${WARPDIFF_COVERAGE_LINK_FLAGS})
  set_target_properties(${name} PROPERTIES CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)

  # Host edges guide the search too, where the compiler can count them.
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:${WARPDIFF_COVERAGE_FLAGS}>")
  if(CMAKE_CUDA_HOST_COMPILER MATCHES "clang[^/]*$")
    list(TRANSFORM WARPDIFF_COVERAGE_FLAGS PREPEND -Xcompiler= OUTPUT_VARIABLE through_nvcc)
    target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${through_nvcc}>")
  endif()
endfunction()

set(WARPDIFF_COVERAGE_FLAGS -fsanitize-coverage=inline-8bit-counters -fsanitize-coverage=pc-table
    -fsanitize-coverage=trace-cmp CACHE INTERNAL "Clang's flags for host edges and comparisons")

# See src/engine/host_operands.cpp.
set(callbacks cmp1 cmp2 cmp4 cmp8 const_cmp1 const_cmp2 const_cmp4 const_cmp8 switch)
list(TRANSFORM callbacks PREPEND --wrap=__sanitizer_cov_trace_)
list(JOIN callbacks "," callbacks)
set(WARPDIFF_COVERAGE_LINK_FLAGS ${callbacks} CACHE INTERNAL "The linker's flags for host comparisons")
