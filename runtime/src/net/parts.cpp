#include "net/parts.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "data/buffer_pool.hpp"
#include "net/outgoing_rows.hpp"

namespace yoke::detail {
namespace {

/// They start only while fetches are waiting.
constexpr std::uint32_t most_row_servers = 8;

Error gone() { return Error("a dataset was read after its job or the driver had ended"); }

RankLost lost(Rank holder) {
  return RankLost(fmt::format("rank {} was lost with data that only it had", index_of(holder)));
}

/// Keeps the positions that the holder gave the items.
void append_located(const HostBatch& items, BatchWriter out) {
  std::uint64_t row = 0;
  const OriginsView located = items.origins_view();
  for (const Origin& origin : std::span(located.origins, located.count)) {
    out.append(items, row, origin.place);
    row = origin.place;
    out.locate({origin.index, origin.file, origin.offset}, origin.offset_step);
  }
  out.append(items, row, items.rows());
  for (const BadRow& bad : items.bad_rows) out.reject(bad);
}

}  // namespace

Parts::Parts(std::shared_ptr<EventLoop> loop, Messenger& messenger)
    : loop_(std::move(loop)),
      messenger_(&messenger),
      rank_(messenger.rank()),
      row_servers_(most_row_servers),
      file_server_(1) {}

void Parts::put(DatasetId dataset, SegmentId segment, SourcePtr part) {
  const std::lock_guard lock(mutex_);
  held_[dataset][segment] = std::move(part);
}

void Parts::label_reads(const JobLabel& job) {
  const std::lock_guard lock(mutex_);
  reading_job_ = job;
}

void Parts::drop(DatasetId dataset) {
  run_store_.drop(dataset);
  std::unique_lock lock(mutex_);
  const auto dropped = held_.extract(dataset);
  lock.unlock();
}

void Parts::read(const std::vector<PartRead>& reads, BatchWriter out) {
  std::vector<std::future<Fetched>> answers(reads.size());
  for (std::size_t i = 0; i < reads.size(); ++i) {
    if (reads[i].holder != rank_) answers[i] = request(reads[i].holder, reads[i].wanted);
  }
  std::vector<Fetched> fetched(reads.size());
  for (std::size_t i = 0; i < reads.size(); ++i) {
    if (answers[i].valid()) fetched[i] = await(std::move(answers[i]));
  }
  for (std::size_t i = 0; i < reads.size(); ++i) {
    const PartRange& wanted = reads[i].wanted;
    if (reads[i].holder == rank_)
      part_here(wanted.dataset, wanted.segment)
          ->read_every(wanted.step, wanted.range.begin, wanted.range.end, out);
    for (const HostBatch& batch : fetched[i].batches) append_located(batch, out);
  }
}

std::vector<Slice> Parts::read_runs(const RunLayout& layout, const CutRange& range) {
  std::vector<Slice> slices;
  std::map<Rank, std::vector<RunId>> elsewhere;
  for (const RunPlace& run : layout.runs) {
    if (std::optional<Slice> slice = run_store_.find(layout.dataset, run.id, range)) {
      slices.push_back(std::move(*slice));
    } else if (run.holder == rank_) {
      throw gone();
    } else {
      elsewhere[run.holder].push_back(run.id);
    }
  }
  std::vector<std::future<Fetched>> answers;
  answers.reserve(elsewhere.size());
  for (auto& [holder, runs] : elsewhere)
    answers.push_back(request(holder, RunRange{layout.dataset, std::move(runs), range}));
  for (std::future<Fetched>& answer : answers) {
    Fetched fetched = await(std::move(answer));
    const auto batches = std::make_shared<std::vector<HostBatch>>(std::move(fetched.batches));
    for (const SliceHead& head : fetched.slices) {
      slices.push_back({Block(batches, &batches->at(head.batch)), head.rows, head.position,
                        head.first_run_row, true});
    }
  }
  std::erase_if(slices, [](const Slice& slice) { return slice.rows.empty(); });
  std::ranges::sort(slices, {},
                    [](const Slice& it) { return std::pair(it.position, it.first_run_row); });
  return slices;
}

Buffer Parts::ask(Rank to, std::string request) {
  if (to == rank_) return answer_file_request(*this, request);
  Fetched fetched = fetch(to, FileRequest{std::move(request)});
  return std::move(fetched.batches.at(0).columns.front().data);
}

Fetched Parts::await(std::future<Fetched> answer) {
  // Heartbeats find a holder that never answers.
  Fetched fetched = answer.get();
  if (fetched.failed) std::rethrow_exception(fetched.failure.to_exception());
  return fetched;
}

std::future<Fetched> Parts::request(Rank holder, Wanted wanted) {
  const auto answer = std::make_shared<std::promise<Fetched>>();
  std::future<Fetched> future = answer->get_future();
  fetch_later(holder, std::move(wanted),
              [answer](Fetched fetched) { answer->set_value(std::move(fetched)); });
  return future;
}

void Parts::fetch_later(Rank holder, Wanted wanted, std::function<void(Fetched)> then) {
  Awaited awaited{holder, std::move(then)};
  std::unique_lock lock(mutex_);
  if (closed_) return awaited.fail({Failure::Kind::run, gone().what()});
  if (lost_.contains(holder)) return awaited.fail({Failure::Kind::rank_lost, lost(holder).what()});
  const FetchId id{fetches_sent_++};
  awaited_.emplace(id, std::move(awaited));
  lock.unlock();
  send(holder, Fetch{id, std::move(wanted)});
}

SourcePtr Parts::part_here(DatasetId dataset, SegmentId segment) {
  const std::lock_guard lock(mutex_);
  const auto parts = held_.find(dataset);
  if (parts == held_.end()) throw gone();
  return parts->second.at(segment);
}

void Parts::fill(const PartRange& wanted, Fetched& answer) {
  const SourcePtr part = part_here(wanted.dataset, wanted.segment);
  if (const auto blocks = wanted.step == 1 ? blocks_of(*part, wanted.range) : std::nullopt) {
    OutgoingRows outgoing;
    for (const BlockRows& rows : *blocks) outgoing.add(rows);
    answer.batches = outgoing.take();
    return;
  }
  HostBatch& batch = answer.batches.emplace_back(message_memory());
  batch.reset(wanted.columns);
  std::unique_lock lock(mutex_);
  const JobCodeScope job_code(reading_job_, wanted.range);
  lock.unlock();
  part->read_every(wanted.step, wanted.range.begin, wanted.range.end, BatchWriter(batch));
}

void Parts::fill(const RunRange& wanted, Fetched& answer) {
  OutgoingRows outgoing;
  for (const RunId run : wanted.runs) {
    const std::optional<Slice> slice = run_store_.find(wanted.dataset, run, wanted.range);
    if (!slice) throw gone();
    const OutgoingRows::Place place = outgoing.add({slice->block, slice->rows});
    answer.slices.push_back({place.batch, place.rows, slice->position, slice->first_run_row});
  }
  answer.batches = outgoing.take();
}

void Parts::fill(const FileRequest& wanted, Fetched& answer) {
  HostBatch& batch = answer.batches.emplace_back();
  batch.reset(1);
  batch.columns.front().data = answer_file_request(*this, wanted.bytes);
}

void Parts::fill(const PrepareRequest&, Fetched&) {
  throw Error("a rank was asked to prepare items before it had started");
}

void Parts::send(Rank to, AnyMessage message) {
  loop_->post([messenger = messenger_, to, encoded = encode(std::move(message))] {
    messenger->send(to, encoded);
  });
}

void Parts::on(Rank from, Fetch request) {
  WorkQueue& servers =
      std::holds_alternative<FileRequest>(request.wanted) ? file_server_ : row_servers_;
  servers.post([self = shared_from_this(), from, request = std::move(request)] {
    self->serve(from, request);
  });
}

void Parts::on(Fetched answer) {
  std::unique_lock lock(mutex_);
  const auto waiting = awaited_.extract(answer.id);
  lock.unlock();
  if (waiting) waiting.mapped().then(std::move(answer));
}

void Parts::give_up_on(Rank rank) {
  const std::lock_guard lock(mutex_);
  lost_.insert(rank);
  for (auto& [id, waiting] : awaited_) {
    if (waiting.holder == rank) waiting.fail({Failure::Kind::rank_lost, lost(rank).what()});
  }
  std::erase_if(awaited_, [&](const auto& entry) { return entry.second.holder == rank; });
}

void Parts::serve(Rank to, const Fetch& request) {
  Fetched answer;
  answer.id = request.id;
  try {
    std::visit([&](const auto& wanted) { fill(wanted, answer); }, request.wanted);
  } catch (...) {
    answer = Fetched::failing(request.id, Failure::current());
  }
  send(to, std::move(answer));
}

void Parts::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  for (auto& [id, waiting] : awaited_) waiting.fail({Failure::Kind::run, gone().what()});
  awaited_.clear();
  const auto freed = std::exchange(held_, {});
  lock.unlock();
  run_store_.clear();
  row_servers_.close();
  file_server_.close();
}

}  // namespace yoke::detail
