#include "backends/cuda/store/block_downloads.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <future>
#include <limits>
#include <span>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "data/buffer_pool.hpp"

namespace yoke::detail {
namespace {

constexpr std::size_t piece_bytes = (std::size_t{1} << 20) - Buffer::slack_bytes;

Error closed() { return Error("a dataset was read after the driver had ended"); }

}  // namespace

BlockDownloads::Channel::Channel(Gpu& gpu) : staging{Buffer(gpu.pinned), Buffer(gpu.pinned)} {
  for (Buffer& piece : staging) piece.resize(piece_bytes);
}

BlockDownloads::BlockDownloads(Gpu& gpu, std::shared_ptr<BlockLoss> loss, double timeout_seconds)
    : loss_(std::move(loss)), timeout_seconds_(timeout_seconds) {
  check_cuda(cudaGetDevice(&device_), "finding the current GPU");
  // An allocation on another thread could meet a collective, and deadlock it.
  while (idle_channels_.size() < thread_count)
    idle_channels_.push_back(std::make_unique<Channel>(gpu));
}

void BlockDownloads::close() {
  threads_.finish(seconds_after(Clock::now(), std::numeric_limits<double>::infinity()));
  idle_channels_.clear();
}

BlockRows BlockDownloads::fetch(std::shared_ptr<const DeviceBlock> block, ItemRange rows) {
  const std::string retired = "it has been retired";
  if (loss_->is_confirmed()) loss_->raise(retired);
  auto download = std::make_shared<std::packaged_task<BlockRows()>>(
      [this, block = std::move(block), rows] { return fetch_here(*block, rows); });
  std::future<BlockRows> answer = download->get_future();
  threads_.post([download = std::move(download)] { (*download)(); });

  // Counting ticks, and not reading the clock, spares a run that was suspended and resumed.
  constexpr std::chrono::duration<double> tick{0.05};
  double stalled_seconds = 0;
  for (std::uint64_t seen = pieces_; answer.wait_for(tick) != std::future_status::ready;) {
    if (loss_->is_confirmed()) loss_->raise(retired);
    stalled_seconds = std::exchange(seen, pieces_) == pieces_ ? stalled_seconds + tick.count() : 0;
    if (stalled_seconds > timeout_seconds_) {
      loss_->raise(fmt::format("it delivered no data in {} s (faults.task_timeout_seconds)",
                               timeout_seconds_));
    }
  }
  try {
    return answer.get();
  } catch (const DeviceFailure& failure) {
    loss_->raise(failure.what());
  } catch (const std::future_error&) {
    throw closed();
  }
}

BlockRows BlockDownloads::fetch_here(const DeviceBlock& block, ItemRange rows) {
  const DeviceBlock::Place place = block.place();
  if (place.on_host) return {place.on_host, rows};
  if (!place.on_device) throw closed();

  struct Loan {
    explicit Loan(BlockDownloads& from) : lender(from) {
      const std::lock_guard lock(lender.mutex_);
      channel = std::move(lender.idle_channels_.back());
      lender.idle_channels_.pop_back();
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      const std::lock_guard lock(lender.mutex_);
      lender.idle_channels_.push_back(std::move(channel));
    }
    BlockDownloads& lender;
    std::unique_ptr<Channel> channel;
  };
  check_cuda(cudaSetDevice(device_), "selecting the GPU");
  const RelaxedCapture relaxed;
  const Loan loan(*this);
  return {download(*loan.channel, static_cast<const DeviceBatch&>(*place.on_device), rows),
          {0, rows.size()}};
}

Block BlockDownloads::download(Channel& channel, const DeviceBatch& from, ItemRange rows) {
  const auto batch = std::make_shared<HostBatch>(message_memory());
  batch->reset(from.shape().columns.size());
  for (std::size_t i = 0; i < batch->columns.size(); ++i) {
    const ColumnView& cells = from.rows().columns[i];
    Column& column = batch->columns[i];
    column.rows = rows.size();
    column.row_bytes = cells.row_bytes;
    ItemRange bytes{rows.begin * cells.row_bytes, rows.end * cells.row_bytes};
    if (cells.extents != nullptr) {
      column.layout = Layout::ragged;
      download(channel, cells.extents + rows.begin, rows.size() * sizeof(Extent), column.extents);
      const std::span extents(column.extents.as<Extent>(), rows.size());
      bytes = {extents.front().begin, extents.back().end};
      const std::uint32_t shift = extents.front().begin;
      for (Extent& extent : extents) extent = {extent.begin - shift, extent.end - shift};
    }
    download(channel, cells.data + bytes.begin, bytes.size(), column.data);
  }
  return batch;
}

void BlockDownloads::download(Channel& channel, const void* from, std::size_t bytes, Buffer& to) {
  to.resize(bytes);
  const auto enqueue = [&](std::size_t at, Buffer& staging) {
    if (at >= bytes) return;
    channel.stream.copy(staging.data(), static_cast<const std::byte*>(from) + at,
                        std::min(piece_bytes, bytes - at), cudaMemcpyDeviceToHost);
  };
  enqueue(0, channel.staging[0]);
  for (std::size_t at = 0; at < bytes; at += piece_bytes) {
    channel.stream.wait();
    enqueue(at + piece_bytes, channel.staging[1]);
    std::memcpy(to.data() + at, channel.staging[0].data(), std::min(piece_bytes, bytes - at));
    std::swap(channel.staging[0], channel.staging[1]);
    ++pieces_;
  }
  bytes_ += bytes;
}

}  // namespace yoke::detail
