target_sources(yoke_command PRIVATE command.cpp diagnosis.cpp examination.cpp line.cpp pci.cpp)
