# libFuzzer on warpdiff's own readers, under AddressSanitizer and UBSan. CONTRIBUTING.md says how to run them for long.
set(WARPDIFF_READERS_OPTIMIZATION -O0 CACHE STRING "For the fuzzers of the readers; -O0 is the quickest to build")
set(flags -fsanitize=address,undefined -fno-sanitize-recover=all)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/input/*.cpp ${PROJECT_SOURCE_DIR}/src/ptx/*.cpp
     ${PROJECT_SOURCE_DIR}/src/support/*.cpp)
list(FILTER sources EXCLUDE REGEX "/input/shrink/")
add_executable(fuzz_readers fuzz_readers.cpp ${sources})
target_include_directories(fuzz_readers PRIVATE .. ../common)
target_include_directories(fuzz_readers SYSTEM PRIVATE ${WARPDIFF_UTFCPP})
target_link_libraries(fuzz_readers PRIVATE warpdiff_internal ${WARPDIFF_ZSTD} ${WARPDIFF_LZ4} ${WARPDIFF_XXHASH})
target_compile_options(fuzz_readers PRIVATE ${flags} -fsanitize=fuzzer -g1 ${WARPDIFF_READERS_OPTIMIZATION})
target_link_options(fuzz_readers PRIVATE ${flags} -fsanitize=fuzzer)
warpdiff_enable_warnings(fuzz_readers)
warpdiff_unite_tests(fuzz_readers)
add_dependencies(fuzz_readers make_nvcc_samples)

# The seeds are given as files and not as a corpus folder, so that libFuzzer writes nothing into the source tree.
function(warpdiff_fuzz_reader reader runs)
  list(JOIN ARGN "," seeds)
  add_test(NAME readers.${reader} COMMAND fuzz_readers -seed=1 -runs=${runs} -timeout=60 -seed_inputs=${seeds})
  set_tests_properties(readers.${reader} PROPERTIES ENVIRONMENT WARPDIFF_READER=${reader} LABELS readers)
endfunction()

set(samples ${WARPDIFF_SAMPLE_FOLDER})
file(GLOB saved_inputs ../input/released/*/*)
set(json_inputs ${saved_inputs})
list(FILTER json_inputs INCLUDE REGEX "[.]json$")
list(FILTER saved_inputs EXCLUDE REGEX "[.]json$")
warpdiff_fuzz_reader(fat_binary 10000 ${samples}/plain.fatbin ${samples}/zstd.fatbin ${samples}/lz4.fatbin
                     ${samples}/several.fatbin)
warpdiff_fuzz_reader(ptx 1000 ${CMAKE_CURRENT_SOURCE_DIR}/syntax.ptx ${PROJECT_SOURCE_DIR}/examples/saturating_add.ptx)
warpdiff_fuzz_reader(saved_input 5000 ${saved_inputs})
warpdiff_fuzz_reader(json 2000 ${json_inputs} ${CMAKE_CURRENT_SOURCE_DIR}/spellings.json)
