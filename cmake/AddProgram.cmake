# warpdiff_add_program(<name> [SOURCES] <source>... [LIBRARIES <library>...])
#
# Adds an ordinary CUDA program, one with a main of its own. Its kernels run on the simulator with every check, by
# itself or under `warpdiff run`.
function(warpdiff_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  set(sources ${arg_UNPARSED_ARGUMENTS} ${arg_SOURCES})
  if(NOT sources)
    message(FATAL_ERROR "warpdiff_add_program(${name}) needs at least one source")
  endif()
  add_executable(${name} ${sources})
  # warpdiff comes first and whole, so that no library's CUDA::cudart_static is ever searched.
  target_link_libraries(${name} PRIVATE
      -Wl,--whole-archive warpdiff::ordinary warpdiff::engine -Wl,--no-whole-archive ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
endfunction()
