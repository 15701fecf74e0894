#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <yoke/detail/data/source_core.hpp>

namespace yoke::detail {

/// A source that makes its rows from another's as they are read, by a rule that `state` holds. The
/// state counts for a checkpoint's identity of the source.
class DerivedSource : public SourceCore {
 public:
  using Restore = SourcePtr (*)(const SourcePtr& inner, std::string_view state);

  /// Called before main. Returns `kind`.
  static std::string register_kind(std::string kind, Restore restore);
  /// Null unless `spec` is of a kind that was registered. `inputs` are restored from those of
  /// `spec`.
  static SourcePtr restore(const SourceSpec& spec, const std::vector<SourcePtr>& inputs);

  const std::string& state() const { return state_; }

  std::vector<SourcePtr> inputs() const final { return {inner_}; }
  SourceSpec describe(SourceShipper& shipper) const final {
    return {kind_, state_, {inner_->describe(shipper)}};
  }
  std::vector<std::string> files() const final { return inner_->files(); }
  std::vector<std::uint64_t> lines_at(const std::vector<Position>& positions) const final {
    return inner_->lines_at(positions);
  }

 protected:
  DerivedSource(SourceShape shape, SourcePtr inner, std::string kind, std::string state)
      : SourceCore(shape),
        inner_(std::move(inner)),
        kind_(std::move(kind)),
        state_(std::move(state)) {}

  const SourceCore& inner() const { return *inner_; }

 private:
  SourcePtr inner_;
  std::string kind_;
  std::string state_;
};

}  // namespace yoke::detail
