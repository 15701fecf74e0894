# Arrays in tiles, and the prepare step.

yoke_add_gtest(tiles_test
  SOURCES arrays_test.cpp prepare_test.cpp ../faults/workflow.cpp
  LINK form_checks_on_host local_cluster)
target_compile_options(tiles_test PRIVATE -O1)
