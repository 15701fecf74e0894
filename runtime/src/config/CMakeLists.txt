target_sources(yoke_runtime PRIVATE
  documents.cpp
  emulate_table.cpp
  host_pattern.cpp
  job_keys.cpp
  key_table.cpp
  options.cpp
  selector.cpp
  settings.cpp
  value.cpp)
