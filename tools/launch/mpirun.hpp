#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launch/launch_line.hpp"
#include "launch/shipment.hpp"

namespace yoke::tools {

/// What a shell writes on stderr after the mark, just before it starts rank 0.
inline constexpr std::string_view spawned_mark = "spawned";
/// What a shell writes after the mark when its rank has ended, followed by
/// " RANK EXIT_CODE HOST": on stderr, and for rank 0 on stdout too.
inline constexpr std::string_view ended_mark = "ended";

/// The mpirun commands for a LaunchLine. In each, `placement` is the options that name the hosts.
class Mpirun {
 public:
  using Words = std::vector<std::string>;

  /// Asks mpirun for its version. `line` must outlive this. Throws InputError.
  explicit Mpirun(const LaunchLine& line);

  /// Runs each rank under a shell that tells how it ended.
  Words command(const Words& placement) const;
  /// Exits with 0 if mpirun reaches the one host of `placement`, and finds the program there.
  Words probe(const Words& placement) const;
  /// Whether rank 0 goes to this machine wherever that is in the list, as in Open MPI 4.
  bool prefers_this_machine() const { return version_ == 4; }
  /// Starts each line that is meant for `yoke run`.
  const std::string& mark() const { return mark_; }

 private:
  /// mpirun with the user's options and `options`, running `script` in a shell with `arguments`.
  Words shell_on(const Words& placement, const Words& options, const std::string& script,
                 const Words& arguments) const;

  const LaunchLine& line_;
  std::string mpirun_;
  int version_;
  std::string mark_;
  std::optional<Shipment> shipment_;
  /// Of the command that runs the program.
  Words options_;
  Words program_;
};

}  // namespace yoke::tools
