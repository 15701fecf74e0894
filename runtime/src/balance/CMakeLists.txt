target_sources(yoke_runtime PRIVATE
  policies.cpp
  profile_file.cpp
  profiles.cpp
  speeds_file.cpp
  user_policy.cpp
  weights.cpp)
