target_sources(yoke_runtime PRIVATE
  holders.cpp
  piece.cpp
  prepared_source.cpp
  preparers.cpp
  reader.cpp
  service.cpp)
