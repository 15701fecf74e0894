target_sources(yoke_runtime PRIVATE
  description.cpp
  documents.cpp
  emulate_table.cpp
  host_pattern.cpp
  job_keys.cpp
  key_table.cpp
  options.cpp
  selector.cpp
  setting_keys.cpp
  settings.cpp
  toml_text.cpp
  value.cpp)
