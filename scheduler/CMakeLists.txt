add_library(yoke_scheduler STATIC
  src/cache/balancer.cpp
  src/cache/cached_pass.cpp
  src/cache/placement.cpp
  src/cache/task_tally.cpp
  src/model/batch_sizer.cpp
  src/model/cost_hints.cpp
  src/model/emulated_timing.cpp
  src/model/fixed_cost.cpp
  src/model/item_costs.cpp
  src/model/sample.cpp
  src/model/speed_history.cpp
  src/model/speed_model.cpp
  src/model/stream_tuner.cpp
  src/policy/adaptive.cpp
  src/policy/self_scheduling.cpp
  src/policy/split_once.cpp
  src/policy/task_length.cpp
  src/policy/timing_rounds.cpp
  src/rental/rental.cpp
  src/share/allotment.cpp
  src/share/finish_forecast.cpp
  src/share/ranking.cpp
  src/share/share_scheduler.cpp
  src/simulator/shared_run.cpp
  src/simulator/simulator.cpp
  src/simulator/virtual_device.cpp
  src/stage/decisions.cpp
  src/stage/forecast.cpp
  src/stage/ledger.cpp
  src/stage/narrowing.cpp
  src/stage/pending_items.cpp
  src/stage/range_set.cpp
  src/stage/stage_scheduler.cpp
  src/stage/stage_view.cpp
  src/stage/stragglers.cpp)
target_include_directories(yoke_scheduler PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(yoke_scheduler PRIVATE yoke_warnings)
