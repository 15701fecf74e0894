target_sources(yoke_runtime PRIVATE
  files.cpp
  hosts.cpp
  npy.cpp
  npy_header.cpp
  range.cpp
  records.cpp
  text.cpp
  zip.cpp)
