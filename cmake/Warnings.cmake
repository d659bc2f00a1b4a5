# For warpdiff's own C++. nvcc's generated host code does not pass these.
function(warpdiff_enable_warnings target)
  set(flags -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  if(WARPDIFF_WARNINGS_AS_ERRORS)
    list(APPEND flags -Werror)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endfunction()
