yoke_add_gtest(operators_test
  SOURCES limits_test.cpp properties_test.cpp write_test.cpp
  LINK local_cluster rapidcheck)
target_compile_options(operators_test PRIVATE -O1)  # it runs far more briefly than it compiles
