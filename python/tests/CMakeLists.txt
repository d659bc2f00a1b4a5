# The tests use the package as its users do. So the first makes a wheel of this build, and installs it in the
# interpreter's environment, which scripts/test has made for that.
set(folder ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME python.wheel_installs
         COMMAND ${Python_EXECUTABLE} -m pip install --quiet --no-index --no-deps --no-build-isolation --force-reinstall
                 --config-settings=cmake.define.WARPDIFF_BUILT=${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR})
set_tests_properties(python.wheel_installs PROPERTIES LABELS python FIXTURES_SETUP python_package)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "^test_|[.]py$" "" topic ${file})
  add_test(NAME python.${topic} COMMAND ${Python_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${file}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python.${topic} PROPERTIES LABELS python FIXTURES_REQUIRED python_package TIMEOUT 600
      ENVIRONMENT "TRITON_CACHE_DIR=${folder}/triton-cache;WARPDIFF_FAKE_GPU=${PROJECT_BINARY_DIR}/fake_gpu")
endforeach()
