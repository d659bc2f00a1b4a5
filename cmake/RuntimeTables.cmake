# Lists the CUDA runtime's symbols and error names from the toolkit in use, so that interception is total with any.
function(warpdiff_write_runtime_tables folder)
  execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${CUDA_cudart_LIBRARY}
                  OUTPUT_VARIABLE exports COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " T _*cuda[A-Za-z0-9_]+" symbols "${exports}")
  if(NOT symbols)
    message(FATAL_ERROR "${CUDA_cudart_LIBRARY} exports no CUDA runtime symbols")
  endif()
  list(TRANSFORM symbols REPLACE " T (.+)" "WARPDIFF_RUNTIME_SYMBOL(\\1)\n")
  string(JOIN "" table ${symbols})
  file(CONFIGURE OUTPUT ${folder}/runtime_symbols.inc CONTENT "${table}")

  find_file(WARPDIFF_DRIVER_TYPES driver_types.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  file(STRINGS ${WARPDIFF_DRIVER_TYPES} errors REGEX "^ +cudaError[A-Za-z0-9]+ += +[0-9]+")
  list(TRANSFORM errors REPLACE "^ +([A-Za-z0-9]+).*" "WARPDIFF_CUDA_ERROR(\\1)\n")
  string(JOIN "" table ${errors})
  file(CONFIGURE OUTPUT ${folder}/cuda_errors.inc CONTENT "${table}")
endfunction()
