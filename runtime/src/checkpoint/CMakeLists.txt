target_sources(yoke_runtime PRIVATE
  folder.cpp
  journal.cpp
  packs.cpp
  saved_progress.cpp
  writer.cpp)
