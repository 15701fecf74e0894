# What steers the scheduler: config, users' policies, cost hints and saved profiles.

yoke_add_gtest(balance_test
  SOURCES job_config_test.cpp profiles_test.cpp rescue_test.cpp steering_test.cpp sweep_test.cpp
  LINK local_cluster)
target_compile_definitions(balance_test PRIVATE YOKE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
