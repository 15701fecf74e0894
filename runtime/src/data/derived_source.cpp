#include "data/derived_source.hpp"

#include <map>

namespace yoke::detail {
namespace {

std::map<std::string, DerivedSource::Restore>& derived_kinds() {
  // Never destroyed: a thread that was left behind may still use it.
  static auto* const kinds = new std::map<std::string, DerivedSource::Restore>;
  return *kinds;
}

}  // namespace

std::string DerivedSource::register_kind(std::string kind, Restore restore) {
  derived_kinds()[kind] = restore;
  return kind;
}

SourcePtr DerivedSource::restore(const SourceSpec& spec, const std::vector<SourcePtr>& inputs) {
  const auto found = derived_kinds().find(spec.kind);
  return found != derived_kinds().end() ? found->second(inputs.at(0), spec.state) : nullptr;
}

}  // namespace yoke::detail
