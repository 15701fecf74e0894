#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "base/job_code.hpp"
#include "base/work_queue.hpp"
#include "io/hosts.hpp"
#include "net/event_loop.hpp"
#include "net/messenger.hpp"
#include "shuffle/run_store.hpp"

namespace yoke::detail {

struct PartRead {
  Rank holder{};
  PartRange wanted;
};

/// The parts of datasets that this rank holds, and the way to those of other ranks. A part is a
/// committed segment, a run, or a source that only rank 0 has. Any thread may call.
class Parts final : public Hosts, public RunReader, public std::enable_shared_from_this<Parts> {
 public:
  Parts(std::shared_ptr<EventLoop> loop, Messenger& messenger);

  /// During start-up.
  void set_host_names(std::vector<std::string> names) { host_names_ = std::move(names); }
  void set_spill_folder(std::string folder) { spill_folder_ = std::move(folder); }

  Rank rank() const override { return rank_; }
  const std::vector<std::string>& host_names() const override { return host_names_; }
  const std::string& spill_folder() const override { return spill_folder_; }
  Buffer ask(Rank to, std::string request) override;

  void put(DatasetId dataset, SegmentId segment, SourcePtr part);
  void drop(DatasetId dataset);
  /// Names the job for which other ranks now read this one's sources, in case a read crashes.
  void label_reads(const JobLabel& job);
  RunStore& run_store() { return run_store_; }

  /// Appends what `reads` ask for, in order, and fetches from all holders at once. Blocks, so the
  /// loop's thread must not call it. Where a holder is lost, it appends nothing and throws
  /// RankLost. Any number of reads may be in flight, for any ranges.
  void read(const std::vector<PartRead>& reads, BatchWriter out);
  std::vector<Slice> read_runs(const RunLayout& layout, const CutRange& range) override;
  std::shared_ptr<const DeviceRun> find_on_device(DatasetId dataset, RunId run) override {
    return run_store_.find_on_device(dataset, run);
  }
  /// One that this rank holds. Throws Error once it has been dropped.
  SourcePtr part_here(DatasetId dataset, SegmentId segment);
  /// From another rank. Blocks too.
  Fetched fetch(Rank holder, Wanted wanted) { return await(request(holder, std::move(wanted))); }
  /// Does not block. `then` gets the answer or the failure, on any thread, and must be quick.
  void fetch_later(Rank holder, Wanted wanted, std::function<void(Fetched)> then);
  /// For a request that on() does not see.
  void answer(Rank to, Fetched fetched) { send(to, std::move(fetched)); }

  /// Answers on another thread, since a source may be slow to read, and so in any order.
  void on(Rank from, Fetch request);
  void on(Fetched answer);
  /// Every fetch from `rank` fails, those that wait included.
  void give_up_on(Rank rank);

  /// Frees all parts, stops answering, and makes every read throw. For the loop's thread.
  void close();

 private:
  struct Awaited {
    Rank holder{};
    std::function<void(Fetched)> then;

    void fail(Failure failure) const { then(Fetched::failing({}, std::move(failure))); }
  };

  std::future<Fetched> request(Rank holder, Wanted wanted);
  static Fetched await(std::future<Fetched> answer);
  void serve(Rank to, const Fetch& request);
  void fill(const PartRange& wanted, Fetched& answer);
  void fill(const RunRange& wanted, Fetched& answer);
  void fill(const FileRequest& wanted, Fetched& answer);
  static void fill(const PrepareRequest& wanted, Fetched& answer);

  void send(Rank to, AnyMessage message);

  std::shared_ptr<EventLoop> loop_;
  /// Used only in the loop's handlers.
  Messenger* messenger_;
  Rank rank_;
  std::vector<std::string> host_names_;
  std::string spill_folder_;
  RunStore run_store_;
  WorkQueue row_servers_;
  /// One thread, to which the listings of files belong.
  WorkQueue file_server_;

  std::mutex mutex_;
  std::map<DatasetId, std::map<SegmentId, SourcePtr>> held_;
  std::map<FetchId, Awaited> awaited_;
  std::set<Rank> lost_;
  JobLabel reading_job_;
  std::uint64_t fetches_sent_ = 0;
  bool closed_ = false;
};

}  // namespace yoke::detail
