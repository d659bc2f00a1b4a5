find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(unit)
add_subdirectory(hardware)
add_subdirectory(e2e)
add_subdirectory(programs)
