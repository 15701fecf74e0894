#pragma once

// The CPU's loop over a job's `map`, and where its emits go.

#include <atomic>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include <yoke/detail/cpu/exact_bins.hpp>
#include <yoke/detail/cpu/key_table.hpp>
#include <yoke/detail/cpu/strides.hpp>
#include <yoke/detail/job/emitter.hpp>

namespace yoke::detail {

class CpuSinkBase {
 public:
  explicit CpuSinkBase(const CpuSink& sink) : news_(sink.news) {}
  [[gnu::noinline, gnu::cold]] void report(const MapFault& fault) const { news_->report(fault); }
  [[gnu::noinline, gnu::cold]] void fail(const MapFault& fault, Text message) const {
    news_->fail(fault, message);
  }
  void count(std::uint32_t counter, std::uint64_t amount) const {
    news_->counters[counter] += amount;
  }
  void flush() {}

 private:
  MapNews* news_;
};

template <class Job>
class CpuSinkFor<Job, JobForm::value> : public CpuSinkBase {
 public:
  CpuSinkFor(const MapInput&, const CpuSink& sink)
      : CpuSinkBase(sink), cell_(static_cast<StateOfJob<Job>*>(sink.cells)) {}
  void add(const typename Job::Value& value) { ReductionOf<Job>::add(state_, value); }
  void flush() { ReductionOf<Job>::merge(*cell_, state_); }

 private:
  StateOfJob<Job>* cell_;
  StateOfJob<Job> state_ = ReductionOf<Job>::identity();
};

template <SumsExactly Job>
class CpuSinkFor<Job, JobForm::value> : public CpuSinkBase {
  using Value = typename Job::Value;

 public:
  CpuSinkFor(const MapInput&, const CpuSink& sink) : CpuSinkBase(sink), bins_(*sink.bins) {}
  void add(Value value) {
    waiting_[count_++] = value;
    if (count_ == ExactBins::single_cell_bins) flush();
  }
  void flush() { bins_.add(0, Span<Value>(waiting_, std::exchange(count_, 0))); }

 private:
  ExactBins& bins_;
  std::size_t count_ = 0;
  Value waiting_[ExactBins::single_cell_bins];
};

template <class Job>
class CpuSinkFor<Job, JobForm::dense> : public CpuSinkBase {
 public:
  CpuSinkFor(const MapInput&, const CpuSink& sink)
      : CpuSinkBase(sink), cells_(static_cast<StateOfJob<Job>*>(sink.cells)), bins_(sink.bins) {}
  void add(std::uint64_t cell, const typename Job::Value& value) {
    ReductionOf<Job>::add(cells_[cell], value);
  }
  template <class Element>
  void add_row(std::uint64_t first_cell, Span<Element> values) {
    using Value = typename Job::Value;
    if constexpr (SumsExactly<Job> && Real<Element> && sizeof(Element) <= sizeof(Value)) {
      bins_->add(first_cell, values);
    } else {
      StateOfJob<Job>* const row = cells_ + first_cell;
      for (std::size_t i = 0; i < values.size(); ++i)
        ReductionOf<Job>::add(row[i], static_cast<Value>(values[i]));
    }
  }

 private:
  StateOfJob<Job>* cells_;
  ExactBins* bins_;
};

/// Writes the columns of a transform's row. Its test for room is the one that the column makes
/// anyway, so the compiler merges the two.
struct RowWriter {
  HostBatch& batch;
  RowOutlet& outlet;

  template <class T>
  void operator()(std::size_t column, const T& part) const {
    if constexpr (is_span<T>) {
      push(column, part.data(), part.size() * sizeof(typename T::value_type));
    } else {
      push(column, &part, sizeof(T));
    }
  }

  void push(std::size_t column, const void* cell, std::uint64_t bytes) const {
    if (!batch.columns[column].has_room_for(1, bytes)) [[unlikely]] {
      outlet.before_growing();
    }
    batch.columns[column].push(cell, bytes);
  }
};

template <class Job>
class CpuSinkFor<Job, JobForm::transform> : public CpuSinkBase {
 public:
  CpuSinkFor(const MapInput&, const CpuSink& sink)
      : CpuSinkBase(sink), output_{*sink.output, *sink.outlet} {}
  void add(const typename Job::Value& value) { visit_columns<0>(value, output_); }

 private:
  const RowWriter output_;
};

/// Puts the columns of a key together as KeyBytes.
struct KeyPacker {
  Buffer& bytes;
  std::size_t last_column;

  template <class T>
  void operator()(std::size_t column, const T& part) const {
    if constexpr (is_span<T>) {
      append_key_column(bytes, part.data(), part.size() * sizeof(typename T::value_type),
                        column != last_column);
    } else {
      append_key_column(bytes, &part, sizeof(T), false);
    }
  }
};

template <class Job>
class CpuSinkFor<Job, JobForm::keyed> : public CpuSinkBase {
  using Key = typename Job::Key;
  using Value = typename Job::Value;
  /// Small plain values wait beside their staged keys. Others go in one at a time.
  static constexpr std::size_t most_waiting =
      Plain<Value> && sizeof(Value) <= 256 ? KeyTable::most_staged : 1;

 public:
  CpuSinkFor(const MapInput& input, const CpuSink& sink) : CpuSinkBase(sink), table_(*sink.table) {
    if (input.items.rows > 0 && input.items.columns[0].extents != nullptr) {
      const ColumnView& first = input.items.columns[0];
      text_begin_ = reinterpret_cast<std::uintptr_t>(first.data);
      text_bytes_ = first.extents[input.items.rows - 1].end;
    }
  }

  void add(const Key& key, const Value& value) {
    if constexpr (!is_tuple<Key> && !is_span<Key> && sizeof(Key) <= KeyTable::most_inline_bytes) {
      const KeyBytes bytes{reinterpret_cast<const std::byte*>(&key), sizeof key};
      // Its earlier values have been added, since only a flush puts a key there.
      if (void* const state = table_.find_at_home(KeyTable::short_key(bytes, false))) {
        ++found_at_home_;
        return ReductionOf<Job>::add(*static_cast<StateOfJob<Job>*>(state), value);
      }
    }
    new (waiting_ + table_.staged_count() * sizeof(Value)) Value(value);
    stage(key);
    if (most_waiting == 1 || table_.must_resolve()) flush();
  }

  void flush() {
    table_.note_found(std::exchange(found_at_home_, 0));
    const std::size_t count = table_.staged_count();
    void* const* states = table_.resolve();
    const Value* values = std::launder(reinterpret_cast<const Value*>(waiting_));
    for (std::size_t i = 0; i < count; ++i) {
      ReductionOf<Job>::add(*static_cast<StateOfJob<Job>*>(states[i]), values[i]);
    }
  }

 private:
  void stage(const Key& key) {
    if constexpr (is_tuple<Key>) {
      const KeyPacker packer{table_.key_scratch(), column_count<Key> - 1};
      packer.bytes.resize(0);
      visit_columns<0>(key, packer);
      table_.stage({packer.bytes.data(), packer.bytes.size()}, true);
    } else if constexpr (is_span<Key>) {
      // A key that starts in the batch's first column has the buffer's slack behind it.
      table_.stage({reinterpret_cast<const std::byte*>(key.data()),
                    key.size() * sizeof(typename Key::value_type)},
                   reinterpret_cast<std::uintptr_t>(key.data()) - text_begin_ < text_bytes_);
    } else {
      table_.stage({reinterpret_cast<const std::byte*>(&key), sizeof(Key)}, false);
    }
  }

  KeyTable& table_;
  std::uint64_t found_at_home_ = 0;
  std::uintptr_t text_begin_ = 0;
  std::uintptr_t text_bytes_ = 0;
  alignas(Value) std::byte waiting_[most_waiting * sizeof(Value)];
};

/// Maps the rows that `strides` has left, or as many as come before an interruption.
template <class Bound, class Sink>
inline void map_strides(const MapInput& input, Strides& strides, Sink& sink) {
  const Bound bound(input);
  [[maybe_unused]] const std::uint32_t end_row = strides.end_row;
  std::uint32_t row = strides.next_row.load(std::memory_order_relaxed);
  do {
    if constexpr (form_of<typename Bound::Job> == JobForm::value) {
      strides.next_row.store(row, std::memory_order_relaxed);
      const std::uint32_t stride_end = end_row - row > strides.rows ? row + strides.rows : end_row;
      for (; row < stride_end; ++row) bound.map_on_host(row, sink);
    } else {
      bound.map_on_host(row++, sink);
    }
  } while (row < strides.bound.load(std::memory_order_relaxed));
  sink.flush();
  strides.next_row.store(row, std::memory_order_relaxed);
}

template <class Bound, class Sink = CpuSinkFor<typename Bound::Job>>
inline void map_rows(const MapInput& input, const CpuSink& output) {
  Sink sink(input, output);
  map_strides<Bound>(input, *output.strides, sink);
}

}  // namespace yoke::detail
