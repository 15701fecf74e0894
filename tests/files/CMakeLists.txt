# The file layer: paths, formats, shipping and checks.

yoke_add_gtest(files_test
  SOURCES formats_test.cpp partial_output_test.cpp paths_test.cpp shipping_test.cpp
  LINK local_cluster rapidcheck ZLIB::ZLIB)

# Only so that they are compiled and linted: scripts/fuzz builds the real ones.
add_library(file_fuzz_targets OBJECT config_fuzz.cpp npy_fuzz.cpp profile_fuzz.cpp text_fuzz.cpp)
target_link_libraries(file_fuzz_targets PRIVATE yoke_runtime yoke_internals test_base)
target_compile_options(file_fuzz_targets PRIVATE -O0)

yoke_add_pytest(files)
