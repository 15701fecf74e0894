#pragma once

#include <cstdint>

namespace yoke::detail {

/// Decides how many child processes share a device's cores. Child 0 is *wide*: it has all of them.
/// Children 1 and up are *narrow*, with an equal part each.
///
/// The wide child starts alone, since each child loads a model of its own. If it turns out to use
/// one core, narrow children replace it once it has worked for as long as it took to load. If it
/// uses several, narrow ones are timed against it, but only where loading them is a small part of
/// the work that is done or of the work that is left.
class ChildPlanner {
 public:
  enum class Role : std::uint8_t { absent, loaded, working };

  ChildPlanner(std::uint32_t cores, std::uint64_t memory_bytes)
      : cores_(cores), memory_bytes_(memory_bytes) {}
  /// For children that load nothing: `count` narrow ones, from the start.
  static ChildPlanner fixed(std::uint32_t count, std::uint32_t cores_each);

  Role role_of(std::uint32_t child) const;
  std::uint32_t cores_of(std::uint32_t child) const {
    return child == 0 ? cores_ : cores_ / narrow_children_;
  }
  /// How many children work side by side.
  std::uint32_t width() const;

  /// Once for each child.
  void on_loaded(std::uint32_t child, double seconds);
  /// For a narrow child. The wide one goes on alone.
  void on_failed_load() { phase_ = Phase::wide; }

  /// What a child has done since it last told of its work, also in the middle of a batch.
  struct Effort {
    double seconds = 0;
    double cpu_seconds = 0;
    double finished_bytes = 0;
    std::uint64_t resident_bytes = 0;
  };
  void on_effort(std::uint32_t child, Effort effort);
  void on_forecast(double seconds_left) { seconds_left_ = seconds_left; }

 private:
  enum class Phase : std::uint8_t { watching, replacing, loading_trial, trial, wide, narrow };

  void watch();
  bool is_trial_worth_its_loads() const;

  std::uint32_t cores_;
  std::uint64_t memory_bytes_;
  Phase phase_ = cores_ > 1 ? Phase::watching : Phase::wide;
  std::uint32_t narrow_children_ = 1;
  std::uint32_t loaded_children_ = 0;
  double load_seconds_ = 0;
  double seconds_left_ = 0;
  Effort wide_;
  Effort narrow_;
};

}  // namespace yoke::detail
