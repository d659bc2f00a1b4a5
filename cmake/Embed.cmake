# Builds text files into the code. For each file <path> in a folder named `embedded` below the current source folder,
# this writes <folder>/<path>.inc, which holds the file's text as one C++ string literal:
#
#   constexpr std::string_view kStyle =
#   #include "tool/output/html/embedded/style.css.inc"
#       ;
#
# No CMake target compiles these files. scripts/lint checks those that are named as C++ or CUDA, so each of them must be
# valid C++17 by itself, with only include/ and the system's headers. Give a fragment another extension.
function(warpdiff_embed_files folder)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
  list(FILTER paths INCLUDE REGEX "/embedded/")
  foreach(path IN LISTS paths)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    file(CONFIGURE OUTPUT ${folder}/${path}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  endforeach()
endfunction()
