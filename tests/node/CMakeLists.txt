# Discovery: which rank gets which GPUs and cores.

yoke_add_gtest(node_test
  SOURCES
    binding_test.cpp
    cgroup_test.cpp
    division_test.cpp
    machine.cpp
    matching_test.cpp
    placement_test.cpp
  LINK local_cluster)
target_compile_definitions(node_test PRIVATE YOKE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

yoke_add_pytest(devices)
