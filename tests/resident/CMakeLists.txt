yoke_add_gtest(resident_test
  SOURCES exchange_test.cpp fallback_test.cpp loss_test.cpp properties_test.cpp store_test.cpp
  LINK local_cluster rapidcheck)
