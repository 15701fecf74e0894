# The CSV source. csv_fuzz.cpp is a libFuzzer target, which a test here also calls.

yoke_add_gtest(csv_test
  SOURCES csv_fuzz.cpp evidence_test.cpp files_test.cpp random_tables_test.cpp
  LINK yoke_runtime yoke_internals rapidcheck PkgConfig::highway)
