#pragma once

// The two kinds of job whose code runs in child processes: a Python function, and a command.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <yoke/detail/data/host_batch.hpp>

namespace yoke::detail {

/// For find_job().
inline constexpr std::string_view function_job_key = "process function";
inline constexpr std::string_view command_job_key = "process command";

inline bool runs_in_processes(std::string_view job_key) {
  return job_key == function_job_key || job_key == command_job_key;
}

/// The one side of a function's job. Checkpoints pass over it, since the same code need not pickle
/// to the same bytes; they know the job by JobPlan::bytes.
struct FunctionSide {
  std::string_view code;
  /// A file in the folder where ranks may leave their results as parts, or empty.
  std::string_view parts_marker;

  HostBatch to_batch() const;
  /// It points into `batch`.
  static FunctionSide of(const HostBatch& batch);
};

/// A row of a function's result: all that one call returned, or a part with that of many calls.
struct Chunk {
  enum class Kind : std::uint8_t { rows, part };
  static constexpr std::uint32_t columns = 4;

  Kind kind{};
  std::uint64_t rows = 0;
  /// Only Python reads these two. The content of a part is its file's name.
  std::string_view schema;
  std::string_view content;

  void add_to(HostBatch& batch) const;
  /// It points into `batch`.
  static Chunk at(const HostBatch& batch, std::uint64_t row);
};

/// Stands for the item in a command's words.
inline constexpr std::string_view item_mark = "{}";

/// The bytes of a command's job, whose items are text.
struct CommandJob {
  std::vector<std::string> words;
  /// For a call on a CPU.
  std::uint32_t cores = 1;
  /// Their CPUs sit the job out.
  std::vector<std::string> hosts_with_gpus{};

  void fields(auto& archive) { archive(words, cores, hosts_with_gpus); }
};

/// What one call of a command printed. It travels with its task's completion, so that no lost rank
/// takes a finished call with it.
struct CommandOutput {
  std::uint64_t position = 0;
  std::string printed;

  void fields(auto& archive) { archive(position, printed); }
};

}  // namespace yoke::detail
