# Turns on warnings for warpdiff's own code. Only C++ gets the flags, since nvcc's generated host code fails them.
function(warpdiff_enable_warnings target)
  set(flags -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 19)
    list(APPEND flags -Wno-deprecated-declarations)  # it warns about libstdc++ 12's own std::stable_sort
  endif()
  if(WARPDIFF_WARNINGS_AS_ERRORS)
    list(APPEND flags -Werror)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endfunction()
