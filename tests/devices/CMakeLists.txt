include(NarrowerSimd.cmake)

add_subdirectory(sim)
add_subdirectory(gpu)
add_subdirectory(fake_gpu)
add_subdirectory(hardware)
