# Writes `macro`(name) for each function that the library exports and the pattern matches.
function(warpdiff_write_symbol_table file macro library pattern)
  execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${library}
                  OUTPUT_VARIABLE exports COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " T ${pattern}[A-Za-z0-9_]+" symbols "${exports}")
  if(NOT symbols)
    message(FATAL_ERROR "${library} exports no CUDA symbols")
  endif()
  list(TRANSFORM symbols REPLACE " T (.+)" "${macro}(\\1)\n")
  string(JOIN "" table ${symbols})
  file(CONFIGURE OUTPUT ${file} CONTENT "${table}")
endfunction()

# Writes WARPDIFF_CUDA_ERROR(name) for each of the header's enumerators that has the prefix.
function(warpdiff_write_error_table file header prefix)
  file(STRINGS ${header} errors REGEX "^ +${prefix}[A-Za-z0-9_]+ += +[0-9]+")
  list(TRANSFORM errors REPLACE "^ +([A-Za-z0-9_]+).*" "WARPDIFF_CUDA_ERROR(\\1)\n")
  string(JOIN "" table ${errors})
  file(CONFIGURE OUTPUT ${file} CONTENT "${table}")
endfunction()

# Lists CUDA's functions and error names from the toolkit in use, so that warpdiff intercepts every function of any
# version.
function(warpdiff_write_runtime_tables folder)
  warpdiff_write_symbol_table(${folder}/runtime_symbols.inc WARPDIFF_RUNTIME_SYMBOL ${CUDA_cudart_LIBRARY} "_*cuda")
  if(CUDA_cuda_driver_LIBRARY)
    warpdiff_write_symbol_table(${folder}/driver_symbols.inc WARPDIFF_DRIVER_SYMBOL ${CUDA_cuda_driver_LIBRARY} "cu[A-Z]")
  else()  # without the driver's library no program can link to it either, so one entry is enough
    file(CONFIGURE OUTPUT ${folder}/driver_symbols.inc CONTENT "WARPDIFF_DRIVER_SYMBOL(cuInit)\n")
  endif()

  find_file(WARPDIFF_DRIVER_TYPES driver_types.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  cmake_path(REPLACE_FILENAME WARPDIFF_DRIVER_TYPES cuda.h OUTPUT_VARIABLE driver_header)
  warpdiff_write_error_table(${folder}/cuda_errors.inc ${WARPDIFF_DRIVER_TYPES} cudaError)
  warpdiff_write_error_table(${folder}/driver_errors.inc ${driver_header} CUDA_ERROR_)
endfunction()
