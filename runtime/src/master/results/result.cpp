#include "master/results/result.hpp"

#include <algorithm>
#include <utility>

#include "base/archive.hpp"
#include "data/batch_digest.hpp"
#include "data/buffer_pool.hpp"
#include "data/reading.hpp"
#include "master/cached_source.hpp"

namespace yoke::detail {
namespace {

thread_local bool reads_are_unrecorded = false;

Digest read_and_digest(const SourceCore& rows, ItemRange range, HostBatch& batch) {
  read_batch(rows, range, batch);
  Digester digester;
  add_items(digester, batch);
  return digester.digest();
}

class ResultSource final : public SourceCore {
 public:
  explicit ResultSource(std::shared_ptr<Result> result)
      : SourceCore(result->lineage->shape), result_(std::move(result)) {}

  const std::shared_ptr<Result>& result() const { return result_; }
  void read(std::uint64_t begin, std::uint64_t end, BatchWriter out) const override {
    result_->read({begin, end}, out);
  }

 private:
  std::shared_ptr<Result> result_;
};

}  // namespace

bool ResultPlace::lies_at(SiteId site) const {
  const auto is_there = [&](const auto& place) {
    return static_cast<SiteId>(place.holder) == site || place.gpu == site;
  };
  return runs ? std::ranges::any_of(runs->runs, is_there)
              : std::ranges::any_of(layout.parts, is_there);
}

void ReadLog::add(ItemRange range, Digest digest) {
  const std::lock_guard lock(mutex_);
  digests_[{range.begin, range.end}] = digest;
}

bool ReadLog::empty() const {
  const std::lock_guard lock(mutex_);
  return digests_.empty();
}

bool ReadLog::agrees_with(const SourceCore& rows) const {
  std::unique_lock lock(mutex_);
  const auto digests = digests_;
  lock.unlock();
  HostBatch batch;
  return std::ranges::all_of(digests, [&](const auto& read) {
    return read_and_digest(rows, {read.first.first, read.first.second}, batch) == read.second;
  });
}

SourcePtr KeptRows::get() const {
  const std::lock_guard lock(mutex_);
  return rows_;
}

void KeptRows::set(SourcePtr rows) {
  const std::lock_guard lock(mutex_);
  rows_.swap(rows);
}

Result::UnrecordedReads::UnrecordedReads() { reads_are_unrecorded = true; }
Result::UnrecordedReads::~UnrecordedReads() { reads_are_unrecorded = false; }

std::shared_ptr<const ResultPlace> Result::place() const {
  const std::lock_guard lock(mutex_);
  return place_;
}

void Result::set_place(std::shared_ptr<const ResultPlace> place) {
  const std::lock_guard lock(mutex_);
  place_.swap(place);
  changed_.notify_all();
}

std::optional<Failure> Result::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Result::fail(Failure failure) {
  const std::lock_guard lock(mutex_);
  failure_ = std::move(failure);
  changed_.notify_all();
}

std::shared_ptr<const ResultPlace> Result::await_place() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return place_ || failure_; });
  if (!place_) std::rethrow_exception(failure_->to_exception());
  return place_;
}

SourcePtr Result::copy_of(const ResultPlace& place) const {
  const auto is_here = [](const PartPlace& part) {
    return part.holder == master_rank && !part.gpu;
  };
  if (std::ranges::all_of(place.layout.parts, is_here)) return place.rows;
  return lineage->may_vary ? lineage->copier->copy(*place.rows, lineage->job)
                           : lineage->copier->copy_if_small(*place.rows, lineage->job);
}

void Result::secure() {
  if (!lineage->copier) return;
  const std::lock_guard securing(securing_);
  while (!is_secured_ && !lineage->kept.get()) {
    const std::shared_ptr<const ResultPlace> from = await_place();
    try {
      const SourcePtr copy = copy_of(*from);
      // Once it is being made again, other results are made from the new rows and not from these.
      const std::lock_guard lock(mutex_);
      is_secured_ = place_ == from;
      if (is_secured_ && copy) lineage->kept.set(copy);
    } catch (const RankLost&) {
      if (place() == from) throw;
    }
  }
}

void Result::read(ItemRange range, BatchWriter out) {
  if (!reads_are_unrecorded) {
    note_read();
    secure();
  }
  if (!lineage->copier) return await_place()->rows->read(range.begin, range.end, out);
  if (const SourcePtr kept = lineage->kept.get()) return kept->read(range.begin, range.end, out);
  HostBatch batch(message_memory());
  while (true) {
    const std::shared_ptr<const ResultPlace> from = await_place();
    try {
      const Digest digest = read_and_digest(*from->rows, range, batch);
      // Rows that are being made again could not be checked against this read.
      const std::lock_guard lock(mutex_);
      if (place_ != from) continue;
      if (!reads_are_unrecorded) lineage->reads.add(range, digest);
      break;
    } catch (const RankLost&) {
      if (place() == from) throw;
    }
  }
  out.append(batch, 0, batch.rows());
}

void Result::read_at_once(const std::function<void(const ResultPlace&)>& read) {
  note_read();
  while (true) {
    const std::shared_ptr<const ResultPlace> from = await_place();
    try {
      return read(*from);
    } catch (const RankLost&) {
      if (place() == from) throw;
    }
  }
}

void Result::note_read() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(was_read_, true) && lineage->stays_once_read) self_ = shared_from_this();
}

bool Result::was_read() const {
  const std::lock_guard lock(mutex_);
  return was_read_;
}

void Result::release() {
  std::unique_lock lock(mutex_);
  was_read_ = true;
  const std::shared_ptr<Result> last = std::move(self_);
  lock.unlock();
}

SourcePtr make_result_source(std::shared_ptr<Result> result) {
  return std::make_shared<ResultSource>(std::move(result));
}

SourcePtr make_secured(const std::function<SourcePtr()>& make, std::size_t most_attempts) {
  for (std::size_t attempts = 1;; ++attempts) {
    try {
      SourcePtr rows = make();
      result_in(*rows)->secure();
      return rows;
    } catch (const DatasetChanged&) {
      if (attempts >= most_attempts) throw;
    }
  }
}

std::shared_ptr<Result> result_in(const SourceCore& source) {
  const auto* held = dynamic_cast<const ResultSource*>(&source);
  return held != nullptr ? held->result() : nullptr;
}

std::vector<std::shared_ptr<Result>> results_in(const SourcePtr& source) {
  std::vector<std::shared_ptr<Result>> results;
  for (const SourcePtr& leaf : leaves_of(source)) {
    if (std::shared_ptr<Result> result = result_in(*leaf)) results.push_back(std::move(result));
  }
  return results;
}

void locate_results(SourceSpec& spec, const std::vector<std::shared_ptr<Result>>& reads) {
  if (spec.kind == result_kind)
    spec = describe_stored(reads.at(from_state<std::size_t>(spec.state))->place()->layout);
  for (SourceSpec& input : spec.inputs) locate_results(input, reads);
}

}  // namespace yoke::detail
