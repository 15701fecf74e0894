#include <algorithm>
#include <limits>
#include <utility>

#include <yoke/scheduler/cache/cached_pass.hpp>

namespace yoke::detail {
namespace {

constexpr std::uint64_t all_items = std::numeric_limits<std::uint64_t>::max();
/// A home is handed out in pieces of about this length.
constexpr double piece_seconds = 0.25;
/// A piece is timed in several tasks, to tell a hiccup from a change of speed.
constexpr std::uint64_t least_tasks_per_run = 6;
/// Until its speed is known, a device gets at most this many times what it has done.
constexpr double most_growth = 8;
/// What earlier passes count for beside the tasks of this one.
constexpr double prior_seconds = 0.01;
/// Taking blocks from another device must shorten the pass by both of these.
constexpr double least_gain_share = 0.02;
constexpr double least_gain_seconds = 2e-3;
/// Of the largest home: what a device that has never run a job gets, to be measured.
constexpr double sample_share = 0.002;
/// A device that could not run a job will most likely refuse its next pass too.
constexpr std::uint64_t passes_between_trials = 16;
/// A device has fallen behind when it takes this many times as long as in the last pass.
constexpr double behind_ratio = 1.05;
/// Nobody steals from a device that has been recalled, unless it has been silent for this long.
constexpr double first_claim_seconds = 1;
/// Where its tasks are too few to tell a hiccup by, it has slowed if they took this many times as
/// long.
constexpr double slowed_ratio_of_few_tasks = 2;

CacheRecord::Job& job_in(CacheRecord& record, const CachedPassSpec& spec) {
  if (const auto known = record.jobs.find(spec.job); known != record.jobs.end()) {
    return known->second;
  }
  CacheRecord::Job job{{}, CacheBalancer(spec.takes_part.size())};
  if (!record.latest_job.empty()) job.placement = record.jobs.at(record.latest_job).placement;
  return record.jobs.emplace(spec.job, std::move(job)).first->second;
}

std::vector<std::uint64_t> items_in(const Placement& homes) {
  std::vector<std::uint64_t> items(homes.size());
  std::ranges::transform(homes, items.begin(), &Home::items);
  return items;
}

std::uint64_t count_items(const std::vector<ItemRange>& blocks) {
  std::uint64_t items = 0;
  for (const ItemRange block : blocks) items += block.size();
  return items;
}

std::vector<ItemRange> join_neighbours(const std::vector<ItemRange>& blocks) {
  const std::uint64_t items = count_items(blocks);
  std::vector<ItemRange> ranges;
  for (const ItemRange block : blocks) {
    if (!ranges.empty() && ranges.back().end == block.begin &&
        block.end - ranges.back().begin <= items / least_tasks_per_run) {
      ranges.back().end = block.end;
    } else {
      ranges.push_back(block);
    }
  }
  return ranges;
}

/// The median by items. Zero if one hiccup, in the largest task, could decide it.
double usual_item_seconds(std::vector<std::pair<double, std::uint64_t>> tasks,
                          std::uint64_t items) {
  if (std::ranges::any_of(tasks, [&](const auto& task) { return task.second > items / 3; }))
    return 0;
  std::ranges::sort(tasks);
  std::uint64_t quicker_items = 0;
  for (const auto& [item_seconds, task_items] : tasks) {
    quicker_items += task_items;
    if (quicker_items > items / 2) return item_seconds;
  }
  return 0;
}

}  // namespace

CachedPass::CachedPass(CacheRecord& record, const CachedPassSpec& spec)
    : record_(record),
      spec_(spec),
      job_(job_in(record, spec)),
      homes_(spec.later == LaterPasses::ask_policy ? Placement{} : job_.placement),
      devices_(spec.takes_part.size()) {
  job_.paces.resize(devices_.size());
  for (PassPace& pace : job_.paces) pace.begin_pass();
  if (!directs()) return;
  for (std::size_t i = 0; i < devices_.size(); ++i) {
    const double item_seconds = job_.balancer.item_seconds(i);
    if (item_seconds == 0) continue;
    devices_[i].profiled = true;
    devices_[i].recent_seconds = prior_seconds;
    devices_[i].recent_items = prior_seconds / item_seconds;
  }
  share_out_homes_of_absent_devices();
  if (!spec.rebalances()) return;
  if (const auto shares = job_.balancer.rebalance(items_in(homes_), spec.takes_part)) {
    move_to(*shares);
  }
  give_newcomers_a_sample();
  spread_arrivals();
}

void CachedPass::spread_arrivals() {
  std::map<DeviceId, RangeSet> arrivals;
  for (const BlockMove& move : moves_) {
    arrivals[move.to].add(move.range);
    devices_[index_of(move.to)].arriving_items += move.range.size();
  }
  for (const auto& [device, ranges] : arrivals) homes_[index_of(device)].spread(ranges);
}

void CachedPass::give_newcomers_a_sample() {
  std::vector<std::uint64_t> shares = items_in(homes_);
  std::uint64_t& largest = *std::ranges::max_element(shares);
  const std::uint64_t sample =
      clamp_items(sample_share * static_cast<double>(largest), 1, all_items);
  bool any = false;
  for (std::size_t i = 0; i < shares.size() && largest > sample; ++i) {
    if (!spec_.takes_part[i] || shares[i] > 0 || devices_[i].profiled ||
        job_.passes < job_.left_alone_until[i])
      continue;
    largest -= shares[i] = sample;
    any = true;
  }
  if (any) move_to(shares);
}

void CachedPass::move_to(std::span<const std::uint64_t> shares) {
  const std::vector<BlockMove> moves = move_blocks(homes_, shares, spec_.nodes);
  moves_.insert(moves_.end(), moves.begin(), moves.end());
  for (Home& home : homes_) home.sort();
  latest_.reset();
}

void CachedPass::share_out_homes_of_absent_devices() {
  std::vector<std::uint64_t> shares = items_in(homes_);
  std::vector<double> weights(shares.size());
  std::uint64_t homeless = 0;
  bool all_measured = spec_.rebalances();
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (!spec_.takes_part[i]) homeless += std::exchange(shares[i], 0);
    if (spec_.takes_part[i] && devices_[i].item_seconds() == 0) all_measured = false;
  }
  if (homeless == 0 || std::ranges::count(spec_.takes_part, true) == 0) return;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (spec_.takes_part[i]) weights[i] = all_measured ? 1 / devices_[i].item_seconds() : 1;
  }
  const std::vector<std::uint64_t> extra = apportion(homeless, weights);
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i] += extra[i];
  move_to(shares);
}

double CachedPass::behind_at(const StageView& stage, DeviceId device) const {
  const std::size_t index = index_of(device);
  const auto items = static_cast<double>(stage[device].queued_items());
  const PassPace& pace = job_.paces[index];
  // While it has blocks at home, others can take those.
  if (!spec_.rebalances() || items == 0 || !homes_[index].empty() ||
      pace.last_item_seconds() == 0 || devices_[index].was_recalled)
    return std::numeric_limits<double>::infinity();
  if (pace.slowed_item_seconds() > 0) return stage.now;
  // A rank holds completions back while one of its devices works, so others may be idle unheard.
  const double ratio =
      stage.busy_devices < stage.usable_devices ? behind_ratio : PassPace::slowed_ratio;
  const double loading_seconds =
      static_cast<double>(devices_[index].arriving_items) * job_.balancer.load_seconds(index);
  return stage[device].since + ratio * items * pace.last_item_seconds() + loading_seconds +
         least_gain_seconds;
}

double CachedPass::slow_seconds(DeviceId device, ItemRange range) const {
  return spec_.rebalances() ? job_.paces[index_of(device)].slow_seconds(range)
                            : std::numeric_limits<double>::infinity();
}

void CachedPass::on_recall(DeviceId device) {
  devices_[index_of(device)].was_recalled = true;
  behind_.push_back(index_of(device));
}

/// Zero unless the device has plainly slowed in this pass.
double CachedPass::slowed_item_seconds(std::size_t device) const {
  if (const double slowed = job_.paces[device].slowed_item_seconds(); slowed > 0) return slowed;
  const DeviceState& state = devices_[device];
  if (state.cost.items == 0) return 0;
  const double usual = usual_item_seconds(state.tasks, state.cost.items);
  const double seconds =
      usual > 0 ? usual : state.cost.seconds / static_cast<double>(state.cost.items);
  const double ratio = usual > 0 ? PassPace::slowed_ratio : slowed_ratio_of_few_tasks;
  return seconds >= ratio * job_.balancer.item_seconds(device) ? seconds : 0;
}

/// Each block goes to the device that would finish it first.
void CachedPass::share_out_what_was_handed_back(const StageView& stage, std::size_t device) {
  const double item_seconds = slowed_item_seconds(device);
  if (item_seconds == 0) return;
  const std::vector<ItemRange> blocks = homes_[device].take_front(all_items);
  std::vector<Outlook> takers{{device, item_seconds, 0}};
  for (std::size_t i = 0; i < devices_.size(); ++i) {
    if (i == device || !stage.devices[i].takes_work() || devices_[i].item_seconds() == 0) continue;
    takers.push_back(outlook(stage, i));
    takers.back().item_seconds += job_.balancer.load_seconds(i);
  }
  for (const ItemRange block : blocks) {
    const auto end_of = [&](const Outlook& taker) {
      return taker.seconds_left + static_cast<double>(block.size()) * taker.item_seconds;
    };
    Outlook& taker = *std::ranges::min_element(takers, {}, end_of);
    taker.seconds_left = end_of(taker);
    homes_[taker.device].add({&block, 1});
  }
  latest_.reset();
}

std::vector<ItemRange> CachedPass::next_run(const StageView& stage, DeviceId device) {
  const std::size_t index = index_of(device);
  const DeviceState& state = devices_[index];
  Home& home = homes_[index];
  if (!spec_.rebalances()) return join_neighbours(home.take_front(all_items));

  std::erase_if(behind_, [&](std::size_t behind) {
    if (stage.devices[behind].queued_items() > 0) return false;
    share_out_what_was_handed_back(stage, behind);
    return true;
  });
  if (std::ranges::count(behind_, index) > 0) return {};

  std::uint64_t most_items = stage[device].least_items;
  if (state.item_seconds() > 0) {
    double items = piece_seconds / state.item_seconds();
    if (static_cast<double>(home.items()) < 2 * items) items *= 2;  // leaves no sliver
    if (!state.profiled)
      items = std::min(items, most_growth * static_cast<double>(state.cost.items));
    most_items = clamp_items(items, most_items, all_items);
  } else if (!stage[device].queue.empty()) {
    return {};
  }
  const std::vector<ItemRange> blocks =
      home.empty() ? steal(stage, index, most_items) : home.take_front(most_items);
  if (!blocks.empty()) latest_.reset();
  return join_neighbours(blocks);
}

std::vector<ItemRange> CachedPass::steal(const StageView& stage, std::size_t thief,
                                         std::uint64_t most_items) {
  if (devices_[thief].item_seconds() == 0) return {};
  // A device that hangs changes nothing but the time, so one that idles must look again.
  if (stage[static_cast<DeviceId>(thief)].queue.empty()) latest_.reset();
  if (!latest_) {
    for (std::size_t i = 0; i < homes_.size(); ++i) {
      const bool has_first_claim =
          devices_[i].was_recalled && stage.now - stage.devices[i].since < first_claim_seconds;
      if (homes_[i].empty() || has_first_claim) continue;
      const Outlook other = outlook(stage, i);
      if (!latest_ || other.seconds_left > latest_->seconds_left) latest_ = other;
    }
    if (!latest_) return {};
  }
  Home& victim = homes_[latest_->device];
  // However few are left, its tasks get no backup while any are pending.
  if (stage.is_stuck(stage.devices[latest_->device], stage.now))
    return victim.take_back(most_items);
  const Outlook own = outlook(stage, thief);
  const double own_cost = own.item_seconds + job_.balancer.load_seconds(thief);
  const double to_end_together =
      (latest_->seconds_left - own.seconds_left) / (latest_->item_seconds + own_cost);
  const std::uint64_t items = clamp_items(to_end_together, 0, victim.items());
  const double pass_seconds = devices_[latest_->device].cost.seconds + latest_->seconds_left;
  if (static_cast<double>(items) * latest_->item_seconds <
      std::max(least_gain_share * pass_seconds, least_gain_seconds)) {
    return {};
  }
  return victim.take_back(std::min(items, most_items));
}

CachedPass::Outlook CachedPass::outlook(const StageView& stage, std::size_t device) const {
  const DeviceView& view = stage.devices[device];
  const auto queued = static_cast<double>(view.queued_items());
  const double running_seconds = queued > 0 ? stage.now - view.since : 0;
  // A device that is overdue is at least that slow.
  const double item_seconds =
      std::max(devices_[device].item_seconds(), running_seconds / std::max(queued, 1.0));
  const double items = queued + static_cast<double>(homes_[device].items());
  return {device, item_seconds, items * item_seconds - running_seconds};
}

void CachedPass::on_task(DeviceId device, ItemRange range, const PassCost& cost) {
  job_.paces[index_of(device)].on_task(range, cost.seconds);
  DeviceState& state = devices_[index_of(device)];
  state.cost.items += cost.items;
  state.cost.seconds += cost.seconds;
  state.cost.cache.loaded_items += cost.cache.loaded_items;
  state.cost.cache.loading_seconds += cost.cache.loading_seconds;
  state.cost.cache.room_items = cost.cache.room_items;

  const double seconds = std::max(cost.seconds - cost.cache.loading_seconds, 1e-9);
  state.tasks.emplace_back(seconds / static_cast<double>(cost.items), cost.items);
  const double kept = piece_seconds / (piece_seconds + 2 * seconds);
  state.recent_seconds = state.recent_seconds * kept + seconds;
  state.recent_items = state.recent_items * kept + static_cast<double>(cost.items);
  latest_.reset();
}

void CachedPass::on_return(DeviceId device, ItemRange items) {
  const std::vector<ItemRange> blocks = job_.placement[index_of(device)].blocks_in(items);
  const bool were_all_its_own = count_items(blocks) == items.size();
  homes_[index_of(device)].add(were_all_its_own ? blocks : std::span<const ItemRange>(&items, 1));
  latest_.reset();
}

void CachedPass::on_commit(DeviceId device, std::span<const ItemRange> blocks) {
  devices_[index_of(device)].committed.add(blocks);
}

void CachedPass::on_late(DeviceId device) {
  devices_[index_of(device)].late = true;
  job_.left_alone_until[index_of(device)] = job_.passes + passes_between_trials;
}

void CachedPass::on_loss(DeviceId device, std::span<const ItemRange> dropped) {
  spec_.takes_part[index_of(device)] = false;
  job_.left_alone_until[index_of(device)] = job_.passes + passes_between_trials;
  if (!directs()) return;
  homes_[index_of(device)].add(dropped);
  share_out_homes_of_absent_devices();
}

void CachedPass::finish() {
  std::vector<PassCost> costs;
  job_.placement.clear();
  for (PassPace& pace : job_.paces) pace.finish_pass();
  for (DeviceState& state : devices_) {
    state.cost.usual_item_seconds = usual_item_seconds(std::move(state.tasks), state.cost.items);
    costs.push_back(state.cost);
    job_.placement.emplace_back(std::move(state.committed)).sort();
  }
  job_.balancer.observe(costs);
  for (std::size_t i = 0; i < devices_.size(); ++i) {
    if (devices_[i].late && job_.placement[i].empty()) job_.balancer.forget(i);
  }
  ++job_.passes;
  record_.latest_job = spec_.job;
}

}  // namespace yoke::detail
