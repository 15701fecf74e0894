target_sources(yoke_command PRIVATE command.cpp)
