#include "cluster/store/parts.hpp"

#include <span>
#include <utility>

namespace yoke::detail {
namespace {

Error gone() { return Error("a dataset was read after its job or the driver had ended"); }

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

void Parts::put(DatasetId dataset, SegmentId segment, SourcePtr part) {
  const std::lock_guard lock(mutex_);
  held_[dataset][segment] = std::move(part);
}

void Parts::drop(DatasetId dataset) {
  std::unique_lock lock(mutex_);
  const auto dropped = held_.extract(dataset);
  lock.unlock();
}

void Parts::read(const std::vector<PartRead>& reads, BatchWriter out) {
  std::vector<std::future<Fetched>> answers(reads.size());
  for (std::size_t i = 0; i < reads.size(); ++i) {
    if (reads[i].holder != rank_) answers[i] = request(reads[i].holder, reads[i].wanted);
  }
  for (std::size_t i = 0; i < reads.size(); ++i) {
    if (reads[i].holder == rank_) {
      read_here(reads[i].wanted, out);
      continue;
    }
    append_located(await(std::move(answers[i])), out);
  }
}

Buffer Parts::ask(Rank to, std::string request) {
  if (to == rank_) return answer_file_request(*this, request);
  return std::move(await(this->request(to, FileRequest{std::move(request)})).columns.front().data);
}

HostBatch Parts::await(std::future<Fetched> answer) {
  // A holder that never answers is found by the master's pings, which end the run.
  Fetched fetched = answer.get();
  if (fetched.failed) std::rethrow_exception(fetched.failure.to_exception());
  return std::move(fetched.items);
}

std::future<Fetched> Parts::request(Rank holder, Wanted wanted) {
  std::unique_lock lock(mutex_);
  if (closed_) throw gone();
  const FetchId id{fetches_sent_++};
  std::future<Fetched> answer = awaited_[id].get_future();
  lock.unlock();
  send(holder, Fetch{id, std::move(wanted)});
  return answer;
}

void Parts::read_here(const PartRange& wanted, BatchWriter out) {
  for (const SegmentId segment : wanted.segments) {
    std::unique_lock lock(mutex_);
    const auto dataset = held_.find(wanted.dataset);
    if (dataset == held_.end()) throw gone();
    const SourcePtr part = dataset->second.at(segment);
    lock.unlock();
    part->read(wanted.range.begin, wanted.range.end, out);
  }
}

void Parts::send(Rank to, const AnyMessage& message) {
  loop_->post(
      [messenger = messenger_, to, encoded = encode(message)] { messenger->send(to, encoded); });
}

void Parts::on(Rank from, Fetch request) {
  const std::lock_guard lock(mutex_);
  to_answer_.emplace_back(from, std::move(request));
  changed_.notify_one();
}

void Parts::on(Fetched answer) {
  const std::lock_guard lock(mutex_);
  if (auto waiting = awaited_.extract(answer.id)) waiting.mapped().set_value(std::move(answer));
}

void Parts::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !to_answer_.empty(); });
    if (closed_) return;
    const auto [from, request] = std::move(to_answer_.front());
    to_answer_.pop_front();
    lock.unlock();

    Fetched answer;
    answer.id = request.id;
    try {
      if (const auto* range = std::get_if<PartRange>(&request.wanted)) {
        answer.items.reset(range->columns);
        read_here(*range, BatchWriter(answer.items));
      } else {
        answer.items.reset(1);
        answer.items.columns.front().data =
            answer_file_request(*this, std::get<FileRequest>(request.wanted).bytes);
      }
    } catch (...) {
      answer.failed = true;
      answer.failure = Failure::current();
      answer.items.reset(0);
    }
    send(from, std::move(answer));
  }
}

void Parts::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  for (auto& [id, waiting] : awaited_) {
    Fetched answer;
    answer.failed = true;
    answer.failure.message = gone().what();
    waiting.set_value(std::move(answer));
  }
  awaited_.clear();
  const auto freed = std::exchange(held_, {});
  lock.unlock();
  changed_.notify_all();
}

}  // namespace yoke::detail
