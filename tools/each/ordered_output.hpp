#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "output.hpp"
#include "tooling/basics.hpp"

namespace yoke::tools {

/// Prints the items' output in their order, each as soon as all before it are out. What has to wait
/// lies in the spill folder, once there is much of it.
class OrderedOutput {
 public:
  explicit OrderedOutput(std::string spill_folder) : spill_folder_(std::move(spill_folder)) {}

  /// `get` is called when the item's turn comes.
  void add_later(std::size_t item, std::function<std::string()> get) {
    waiting_.emplace(item, std::move(get));
    for (; waiting_.contains(next_); ++next_)
      print_output(waiting_.extract(next_).mapped()(), "a call's output");
  }

  void add(std::size_t item, std::string printed) {
    constexpr std::uint64_t most_held_bytes = std::uint64_t{64} << 20;
    if (item == next_ || held_bytes_ + printed.size() <= most_held_bytes) {
      held_bytes_ += printed.size();
      return add_later(item, [this, printed = std::move(printed)] {
        held_bytes_ -= printed.size();
        return printed;
      });
    }
    if (!spilled_) spilled_ = std::make_shared<detail::UnnamedFile>(spill_folder_);
    const detail::LocalFile stretch{.path = spill_folder_,
                                    .bytes = printed.size(),
                                    .spool = spilled_,
                                    .spool_offset = spilled_bytes_};
    spilled_->write(spilled_bytes_, printed.data(), printed.size());
    spilled_bytes_ += printed.size();
    add_later(item, [stretch] {
      std::string bytes(stretch.bytes, '\0');
      detail::LocalReader(stretch).read(0, bytes.data(), bytes.size());
      return bytes;
    });
  }

 private:
  std::string spill_folder_;
  std::size_t next_ = 0;
  std::map<std::size_t, std::function<std::string()>> waiting_;
  std::uint64_t held_bytes_ = 0;
  std::shared_ptr<detail::UnnamedFile> spilled_;
  std::uint64_t spilled_bytes_ = 0;
};

}  // namespace yoke::tools
