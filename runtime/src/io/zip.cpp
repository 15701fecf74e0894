#include "io/zip.hpp"

#include <utility>

#include <fmt/core.h>

#include <yoke/api/error.hpp>
#include <yoke/detail/data/source_core.hpp>

namespace yoke::detail {
namespace {

class Zip final : public SourceCore {
 public:
  Zip(SourcePtr first, SourcePtr second)
      : SourceCore({first->shape().positions, first->shape().columns + second->shape().columns}),
        first_(std::move(first)),
        second_(std::move(second)) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    first_->read(begin, end, out);
    second_->read(begin, end, out.skip_columns(first_->shape().columns));
  }
  SourceSpec describe(SourceShipper& shipper) const override {
    return {std::string(zip_kind), {}, {first_->describe(shipper), second_->describe(shipper)}};
  }
  std::vector<std::string> files() const override { return first_->files(); }
  std::vector<SourcePtr> inputs() const override { return {first_, second_}; }

 private:
  SourcePtr first_;
  SourcePtr second_;
};

}  // namespace

std::vector<SourcePtr> unzip(const SourcePtr& source) {
  if (dynamic_cast<const Zip*>(source.get()) == nullptr) return {source};
  std::vector<SourcePtr> all;
  for (const SourcePtr& half : source->inputs()) {
    for (SourcePtr& part : unzip(half)) all.push_back(std::move(part));
  }
  return all;
}

SourcePtr zip_sources(SourcePtr first, SourcePtr second) {
  if (!first->shape().item_per_position || !second->shape().item_per_position) {
    throw InputError(
        "zip cannot find the items of text, or of a source with split points, by number; pass "
        "that input through a transform first");
  }
  if (first->shape().positions != second->shape().positions) {
    throw InputError(fmt::format("zip needs inputs of one size, but these have {} and {} items",
                                 first->shape().positions, second->shape().positions));
  }
  return std::make_shared<Zip>(std::move(first), std::move(second));
}

}  // namespace yoke::detail
