# Adds the layer src/<name>/ as the library warpdiff_<name>, with every source below that folder.
#
# warpdiff_add_layer(<name> [USES <layer>...] [EXCEPT <regex>])
#
# A layer may include only its own headers and those of the layers that it links. tests/layers/ checks that.
# EXCEPT leaves out the sources that match, which are entry points.
function(warpdiff_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" EXCEPT USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/embedded/")
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCEPT}")
  endif()
  warpdiff_add_library(${name} ${sources})
  list(TRANSFORM arg_USES PREPEND warpdiff_)
  target_link_libraries(warpdiff_${name} PUBLIC ${arg_USES})
  set_property(GLOBAL APPEND PROPERTY WARPDIFF_LAYERS ${name})
endfunction()

# Adds the static library warpdiff_<name>, compiled as all of warpdiff's own code is.
function(warpdiff_add_library name)
  add_library(warpdiff_${name} STATIC ${ARGN})
  target_link_libraries(warpdiff_${name} PUBLIC warpdiff_api PRIVATE warpdiff_internal)
  # A whole program's static destructors may launch kernels, and can run after ours would have.
  target_compile_options(warpdiff_${name} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-c++-static-destructors>)
  # A project that builds warpdiff along with its own code may have -ffast-math or -Ofast among its flags. Clang warns
  # unless contraction is switched off first.
  target_compile_options(warpdiff_${name} PRIVATE -ffp-contract=off -fno-fast-math)
  # A small case makes dozens of calls into the C library. This saves a jump in each.
  target_compile_options(warpdiff_${name} PRIVATE -fno-plt)
  warpdiff_enable_warnings(warpdiff_${name})
  # Each unit compiles the fmt library's code anew, which takes longer than most files' own code.
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(warpdiff_${name} PROPERTIES UNITY_BUILD ON)
  endif()
  if(name STREQUAL "harness")  # a whole program must be able to link some of its folders without the others
    set(WARPDIFF_UNITE_LAYERS OFF)
  endif()
  warpdiff_unite_by_folder(warpdiff_${name} ALL_FOLDERS ${WARPDIFF_UNITE_LAYERS})
endfunction()
