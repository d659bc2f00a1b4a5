# warpdiff_add_program(<name> [SOURCES] <source>... [LIBRARIES <library>...] [SANITIZE <sanitizer>...])
#
# Adds a whole program: a CUDA program with a main of its own. Its kernels run on the simulator with every check,
# whether it is started directly or by `warpdiff run`.
function(warpdiff_add_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;SANITIZE")
  warpdiff_add_executable(${name} warpdiff::whole_program)
endfunction()
