target_sources(yoke_runtime PRIVATE
  policies.cpp
  profile_file.cpp
  profiles.cpp
  user_policy.cpp
  weights.cpp)
