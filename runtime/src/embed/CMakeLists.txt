target_sources(yoke_runtime PRIVATE embedded_run.cpp)
