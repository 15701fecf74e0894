#include "net/stored_sources.hpp"

#include <string_view>
#include <utility>

#include "base/archive.hpp"
#include "data/blocks.hpp"
#include "data/derived_source.hpp"
#include "io/parted_rows.hpp"
#include "io/zip.hpp"
#include "job/registry.hpp"
#include "steps/tiles/stored_rows.hpp"

namespace yoke::detail {
namespace {

constexpr std::string_view stored_kind = "stored";

class StoredSource final : public SourceCore, public PiecedSource {
 public:
  StoredSource(StoredLayout layout, std::shared_ptr<Parts> parts, std::shared_ptr<const void> lease)
      : SourceCore(layout.shape),
        layout_(std::move(layout)),
        parts_(std::move(parts)),
        lease_(std::move(lease)) {}

  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    read_every(1, begin, end, out);
  }

  void read_every(std::uint64_t step, std::uint64_t begin, std::uint64_t end,
                  BatchWriter out) const override {
    std::vector<PartRead> reads;
    for_each_overlap(layout_.ends, {begin, end}, [&](std::size_t index, ItemRange range) {
      const std::uint64_t passed = (index > 0 ? layout_.ends[index - 1] : 0) + range.begin - begin;
      range.begin += (step - passed % step) % step;
      if (range.begin >= range.end) return;
      const PartPlace& part = layout_.parts[index];
      reads.push_back({part.holder, {layout_.dataset, part.segment, range, shape().columns, step}});
    });
    parts_->read(reads, out);
  }

  DatasetId dataset() const override { return layout_.dataset; }

  SourcePiece first_piece(ItemRange range) const override {
    const auto [index, rows] = first_overlap(layout_.ends, range);
    const PartPlace& part = layout_.parts[index];
    if (part.holder != parts_->rank())
      return {shared_from_this(), {range.begin, range.begin + rows.size()}};
    return detail::first_piece(*parts_->part_here(layout_.dataset, part.segment), rows);
  }

  SourceSpec describe(SourceShipper&) const override { return describe_stored(layout_); }
  std::vector<std::string> files() const override { return layout_.files; }

 private:
  StoredLayout layout_;

  std::shared_ptr<Parts> parts_;
  std::shared_ptr<const void> lease_;
};

}  // namespace

SourceSpec describe_stored(const StoredLayout& layout) {
  return {std::string(stored_kind), to_state(layout), {}};
}

std::vector<Holding> holdings_of(const SourceSpec& spec, std::uint64_t positions) {
  for (const SourceSpec& input : spec.inputs) {
    if (std::vector<Holding> held = holdings_of(input, positions); !held.empty()) return held;
  }
  if (spec.kind != stored_kind) return {};
  const auto layout = from_state<StoredLayout>(spec.state);
  std::vector<Holding> holdings;
  holdings.reserve(layout.ends.size());
  for (std::size_t part = 0; part < layout.ends.size(); ++part) {
    std::uint64_t end = layout.ends[part];
    // The rows and bands of an array are other positions than those that store it.
    if (layout.shape.positions != positions) {
      const double share = static_cast<double>(end) / static_cast<double>(layout.shape.positions);
      end = clamp_items(share * static_cast<double>(positions), 0, positions);
      if (end == (holdings.empty() ? 0 : holdings.back().end)) continue;
    }
    holdings.push_back(
        {end, static_cast<SiteId>(layout.parts[part].holder), layout.parts[part].gpu});
  }
  return holdings;
}

SourcePtr make_stored_source(StoredLayout layout, std::shared_ptr<Parts> parts,
                             std::shared_ptr<const void> lease) {
  return std::make_shared<StoredSource>(std::move(layout), std::move(parts), std::move(lease));
}

SourcePtr restore_source(const SourceSpec& spec, const std::shared_ptr<Parts>& parts) {
  if (spec.kind == stored_kind) {
    return make_stored_source(from_state<StoredLayout>(spec.state), parts, nullptr);
  }
  std::vector<SourcePtr> inputs;
  inputs.reserve(spec.inputs.size());
  for (const SourceSpec& input : spec.inputs) inputs.push_back(restore_source(input, parts));
  if (SourcePtr derived = DerivedSource::restore(spec, inputs)) return derived;
  if (spec.kind == zip_kind) return zip_sources(inputs.at(0), inputs.at(1));
  if (spec.kind == parted_kind)
    return std::make_shared<PartedRows>(inputs.at(0), from_state<std::uint64_t>(spec.state));
  if (spec.kind == array_rows_kind || spec.kind == bands_kind)
    return restore_array_source(spec, std::move(inputs));
  SourcePtr source = restore_registered_source(spec);
  ListedFiles::of(*source).connect(parts);
  return source;
}

}  // namespace yoke::detail
