# The file layer: paths, formats, shipping and checks.

yoke_add_gtest(files_test
  SOURCES formats_test.cpp paths_test.cpp shipping_test.cpp
  LINK local_cluster rapidcheck ZLIB::ZLIB)

# Only so that they are compiled and linted: scripts/fuzz builds the real ones.
add_library(file_fuzz_targets OBJECT config_fuzz.cpp npy_fuzz.cpp profile_fuzz.cpp text_fuzz.cpp)
target_link_libraries(file_fuzz_targets PRIVATE yoke_runtime yoke_internals test_base)
target_compile_options(file_fuzz_targets PRIVATE -O0)

# Deferred, because tests/programs finds the Python.
function(add_files_program_test)
  add_test(NAME Programs.files
           COMMAND ${YOKE_TEST_PYTHON} -B -m pytest -q -rs -p no:cacheprovider
                   ${PROJECT_SOURCE_DIR}/tests/files/test_files.py)
  set_tests_properties(Programs.files PROPERTIES TIMEOUT 900 ENVIRONMENT
    "YOKE_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};YOKE_MPIRUN=${MPIEXEC_EXECUTABLE};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/programs")
endfunction()
if(YOKE_BUILD_PROGRAMS)
  cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR}/tests CALL add_files_program_test)
endif()
