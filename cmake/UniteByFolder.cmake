# In a unity build, compiles each folder as one unit. So private names need to differ only within a folder.
function(warpdiff_unite_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "[.]cpp$")
  # These are compiled alone. The simulator's instructions for different types share private names, and the stubs in
  # unmodelled.cpp conflict with the declarations in CUDA's headers.
  list(FILTER sources EXCLUDE REGEX "/sim/instructions/[^/]*$|/unmodelled[.]cpp$")
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
