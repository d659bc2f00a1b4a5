# A stem names the same example in kernels/, oracles/ and fuzz/, and its program.
set(stems murmur2 tag_tw int2_compare)

# For tests. A fuzzer compiles its oracle itself, so that the oracle's branches guide the search.
add_library(warpdiff_example_oracles STATIC)
target_include_directories(warpdiff_example_oracles PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(warpdiff_example_oracles PUBLIC CUDA::toolkit)
warpdiff_enable_warnings(warpdiff_example_oracles)

foreach(stem IN LISTS stems)
  set(oracle ${PROJECT_SOURCE_DIR}/oracles/${stem}.cpp)
  target_sources(warpdiff_example_oracles PRIVATE ${oracle})
  warpdiff_add_fuzzer(${stem} SOURCES
      ${stem}.cu ${PROJECT_SOURCE_DIR}/kernels/${stem}.cu ${PROJECT_SOURCE_DIR}/kernels/${stem}_faulty.cu ${oracle})
  target_include_directories(${stem} PRIVATE ${PROJECT_SOURCE_DIR})
  warpdiff_enable_warnings(${stem})
endforeach()
