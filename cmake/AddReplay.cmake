# Registers the replay of a fuzzer's corpus with CTest. It reads the arg_ variables that warpdiff_add_fuzzer parsed.
#
# Only the built program knows its targets, so the tests are found each time that CTest starts.
function(warpdiff_add_replay name)
  if(arg_NO_REPLAY)
    if(DEFINED arg_CORPUS OR DEFINED arg_EXPECT_FAILURE OR DEFINED arg_REPLAY_TARGETS OR DEFINED arg_REPLAY_OPTIONS)
      message(FATAL_ERROR "warpdiff_add_fuzzer(${name}) has NO_REPLAY together with options for the replay")
    endif()
    return()
  endif()
  if(CORPUS IN_LIST arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "warpdiff_add_fuzzer(${name}): CORPUS needs a folder")
  endif()
  set(corpora ${CMAKE_CURRENT_SOURCE_DIR}/corpus ${PROJECT_SOURCE_DIR}/corpus)
  if(DEFINED arg_CORPUS)
    cmake_path(ABSOLUTE_PATH arg_CORPUS NORMALIZE OUTPUT_VARIABLE corpora)
  endif()
  # A target without a corpus normally gets no test. If the user named the corpus or the targets, its test fails.
  set(needs_corpus NO)
  if(DEFINED arg_CORPUS OR DEFINED arg_REPLAY_TARGETS)
    set(needs_corpus YES)
  endif()
  add_dependencies(${name} warpdiff::tool)

  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name}_replay)
  file(GENERATE OUTPUT ${stem}-$<CONFIG>.cmake CONTENT "
include([==[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/DiscoverReplays.cmake]==])
warpdiff_discover_replays([==[${name}]==] ${needs_corpus}
    CMAKE [==[${CMAKE_COMMAND}]==] TOOL [==[$<TARGET_FILE:warpdiff::tool>]==] PROGRAM [==[$<TARGET_FILE:${name}>]==]
    ROOT [==[${CMAKE_SOURCE_DIR}]==] REPORTS [==[${CMAKE_BINARY_DIR}/warpdiff-reports]==] CORPORA [==[${corpora}]==]
    TARGETS [==[${arg_REPLAY_TARGETS}]==] EXPECTED [==[${arg_EXPECT_FAILURE}]==] OPTIONS [==[${arg_REPLAY_OPTIONS}]==])
")
  get_property(has_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(has_configurations)
    file(WRITE ${stem}.cmake "include(\"\${CMAKE_CURRENT_LIST_DIR}/${name}_replay-\${CTEST_CONFIGURATION_TYPE}.cmake\" OPTIONAL)\n")
    set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${stem}.cmake)
  else()
    set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${stem}-${CMAKE_BUILD_TYPE}.cmake)
  endif()
endfunction()
