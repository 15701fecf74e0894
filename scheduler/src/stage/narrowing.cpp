#include <yoke/scheduler/stage/narrowing.hpp>

namespace yoke::detail {

std::optional<Narrowing::Trial> Narrowing::next_trial(std::optional<DeviceId> witness) {
  if (suspects_.size() > 1) {
    return trial_ = {device_, {suspects_.begin, suspects_.begin + suspects_.size() / 2}};
  }
  if (!proven_) return trial_ = {device_, suspects_};
  if (witness) return trial_ = {*witness, suspects_};
  verdict_ = Verdict::item_fails;
  return std::nullopt;
}

void Narrowing::on_pass() {
  if (trial_.device != device_) {
    verdict_ = Verdict::device_fails;
  } else if (trial_.items == suspects_) {
    verdict_ = Verdict::did_not_repeat;
  } else {
    suspects_.begin = trial_.items.end;
    proven_ = false;
  }
}

void Narrowing::on_failure(ItemRange items) {
  if (trial_.device != device_) {
    verdict_ = Verdict::item_fails;
  } else if (const ItemRange failed = shared_items(items, trial_.items); failed.empty()) {
    verdict_ = Verdict::did_not_repeat;
  } else {
    suspects_ = failed;
    proven_ = true;
  }
}

std::optional<ItemRange> Casualties::add(std::uint64_t place, ItemRange items) {
  for (const Casualty& other : earlier_) {
    const ItemRange shared = shared_items(other.items, items);
    if (other.place != place && !shared.empty()) return shared;
  }
  earlier_.push_back({place, items});
  return std::nullopt;
}

}  // namespace yoke::detail
