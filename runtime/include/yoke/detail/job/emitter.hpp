#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include <yoke/detail/job/conversions.hpp>
#include <yoke/detail/job/job_rules.hpp>

namespace yoke::detail {

template <class T>
concept CounterName = std::integral<T> || std::is_enum_v<T>;

/// Whether a sink has a faster way to add to several cells in a row than one by one.
template <class Sink, class Element>
concept AddsRows =
    requires(Sink& sink, Span<Element> values) { sink.add_row(std::uint64_t{}, values); };

/// Whether a sink wants to hear of emit.position().
template <class Sink>
concept NotesPositions = requires(Sink& sink) { sink.note_position(); };

struct GpuSink;

/// Whether kernels emit to it.
template <class Sink>
concept SinkOnGpu = requires(Sink& sink) {
  { sink.memory } -> std::convertible_to<const GpuSink&>;
};

/// Whether a sink keeps each item's emits aside until it hears that the item has ended.
template <class Sink>
concept HoldsEmits = requires(Sink& sink) { sink.end_item(); };

/// Says, before main, whether any code of a job's `map` calls emit.fail.
template <class Job>
struct FailCalls {
  static inline bool exist = false;
  /// Instantiated only together with Emitter::fail().
  static inline const bool are_noted = (exist = true);
};

/// Lets an item's emits through until the item fails. Where `map` never calls emit.fail, the
/// compiler removes it.
struct EmitGate {
  bool is_open = true;
  bool has_passed_any = false;

  YOKE_HD bool admit() {
    has_passed_any |= is_open;
    return is_open;
  }
};

/// For the emits of a whole batch, which all pass.
struct NoGate {
  YOKE_HD static bool admit() { return true; }
};

/// The calls that every `emit` has. They are the same on every device; `Sink`, which may be a
/// reference, does the device's part, with `report`, `fail`, `count` and the `add` that the job's
/// form needs. `Place` says which item to blame.
template <class Job, class Sink, class Place, class Gate = NoGate>
class EmitCalls : protected Place, protected Gate {
  using Value = typename Job::Value;
  static constexpr JobForm form = form_of<Job>;

  template <class J>
  struct KeyOf {
    struct Type {};
  };
  template <HasKey J>
  struct KeyOf<J> {
    using Type = typename J::Key;
  };
  using JobKey = typename KeyOf<Job>::Type;

  template <class>
  friend class ForwardingEmitter;

 public:
  static constexpr bool on_gpu = SinkOnGpu<Sink>;

  /// One key's row of a dense result.
  class Row {
   public:
    YOKE_HD Row(EmitCalls& emitter, std::uint64_t first_cell, std::uint64_t width)
        : emitter_(emitter), first_cell_(first_cell), width_(width) {}

    template <std::integral Column>
    YOKE_HD void add(Column column, const Value& value) const {
      if (has_column(static_cast<std::uint64_t>(column)) && emitter_.admit()) {
        emitter_.add_to_cell(first_cell_ + static_cast<std::uint64_t>(column), value);
      }
    }

    template <std::integral Column, ConvertsWithLoss<Value> From>
    YOKE_HD void add(Column column, From value) const {
      if (emitter_.template check_fit<Value>(value)) add(column, narrowed<Value>(value));
    }

    /// Adds `values` to the first columns, one each.
    template <std::convertible_to<Value> Element>
    YOKE_HD void add(Span<Element> values) const {
      if constexpr (LosesFractionAs<Element, Value>) refuse_fraction<Element>();
      if (values.empty() || !has_column(values.size() - 1)) return;
      if constexpr (NarrowsTo<Element, Value>) {
        for (const Element value : values)
          if (!emitter_.template check_fit<Value>(value)) return;
      }
      if (emitter_.admit()) emitter_.add_to_cells(first_cell_, values);
    }

   private:
    YOKE_HD bool has_column(std::uint64_t column) const {
      if (column < width_) [[likely]]
        return true;
      emitter_.blame(MapFault::column_out_of_range, static_cast<std::int64_t>(column));
      return false;
    }

    EmitCalls& emitter_;
    std::uint64_t first_cell_;
    std::uint64_t width_;
  };

  YOKE_HD EmitCalls(Sink sink, Place place, DenseShape shape)
      : Place(place), sink_(sink), shape_(shape) {}

  YOKE_CALLS_HOST_CODE
  YOKE_HD void operator()(const Value& value)
    requires(form == JobForm::value || form == JobForm::transform)
  {
    if (this->admit()) sink_.add(value);
  }

  YOKE_CALLS_HOST_CODE
  YOKE_HD void operator()(const JobKey& key, const Value& value)
    requires(form == JobForm::keyed)
  {
    if (this->admit()) sink_.add(key, value);
  }

  template <std::integral Key>
  YOKE_HD void operator()(Key key, const Value& value)
    requires(form == JobForm::dense && !HasRows<Job>)
  {
    if (has_key(key) && this->admit()) add_to_cell(static_cast<std::uint64_t>(key), value);
  }

  template <ConvertsWithLoss<Value> From>
  YOKE_HD void operator()(From value) {
    if (check_fit<Value>(value)) (*this)(narrowed<Value>(value));
  }
  template <class Key = JobKey, class From = Value>
    requires ConvertsWithLoss<Key, JobKey> || ConvertsWithLoss<From, Value>
  YOKE_HD void operator()(const Key& key, const From& value) {
    if (check_fit<JobKey>(key) && check_fit<Value>(value))
      (*this)(narrowed<JobKey>(key), narrowed<Value>(value));
  }

  template <std::integral Key>
  YOKE_HD Row row(Key key)
    requires(form == JobForm::dense && HasRows<Job>)
  {
    if (!has_key(key)) return {*this, 0, 0};
    return {*this, static_cast<std::uint64_t>(key) * shape_.row_width, shape_.row_width};
  }

  /// Adds to one of the job's counters, which JobHandle::counter() reads.
  YOKE_CALLS_HOST_CODE
  template <CounterName Counter>
  YOKE_HD void count(Counter counter, std::uint64_t amount = 1) {
    if (static_cast<std::uint64_t>(counter) < counter_count) {
      sink_.count(static_cast<std::uint32_t>(counter), amount);
    } else {
      blame(MapFault::counter_out_of_range, static_cast<std::int64_t>(counter));
    }
  }

 protected:
  YOKE_CALLS_HOST_CODE
  YOKE_HD void report(const MapFault& fault) const { sink_.report(fault); }

  /// Fails the job, and returns false, for an integer that a narrower `To` cannot hold.
  template <class To, class From>
  YOKE_HD bool check_fit(const From& number) const {
    if constexpr (NarrowsTo<From, To>) {
      if (!fits<To>(number)) [[unlikely]] {
        blame(MapFault::number_out_of_range, static_cast<std::int64_t>(number));
        return false;
      }
    }
    return true;
  }

  Sink sink_;

 private:
  template <std::integral Key>
  YOKE_HD bool has_key(Key key) {
    if (static_cast<std::uint64_t>(key) < shape_.keys) [[likely]]
      return true;
    blame(MapFault::key_out_of_range, static_cast<std::int64_t>(key));
    return false;
  }

  YOKE_CALLS_HOST_CODE
  YOKE_HD void add_to_cell(std::uint64_t cell, const Value& value) { sink_.add(cell, value); }

  YOKE_CALLS_HOST_CODE
  template <class Element>
  YOKE_HD void add_to_cells(std::uint64_t first_cell, Span<Element> values) {
    if constexpr (AddsRows<Sink, Element>) {
      sink_.add_row(first_cell, values);
    } else if constexpr (on_gpu) {
      for (std::size_t i = 0; i < values.size(); ++i)
        add_to_cell(first_cell + i, converted_on_gpu(values[i]));
    } else {
      for (std::size_t i = 0; i < values.size(); ++i)
        add_to_cell(first_cell + i, static_cast<Value>(values[i]));
    }
  }

  template <class Element>
  YOKE_DEVICE static Value converted_on_gpu(const Element& element) {
    return static_cast<Value>(element);
  }

  YOKE_HD void blame(MapFault::Kind kind, std::int64_t number) const {
    report({kind, number, this->blamed()});
  }

  DenseShape shape_;
};

struct ItemPlace {
  const OriginsView& origins;
  std::uint32_t row;

  YOKE_HD Position blamed() const { return origins.position_of(row); }
};

/// For emits that belong to a whole batch.
struct NoPlace {
  YOKE_HD static Position blamed() { return {0, unlocated_file, 0}; }
};

/// The `emit` that a job's `map` sees.
template <class Job, class Sink, class Place>
class Emitter : public EmitCalls<Job, Sink&, Place, EmitGate> {
 public:
  /// `will_fail` drops the item's emits from the first on.
  YOKE_HD Emitter(Sink& sink, Place place, DenseShape shape, bool will_fail = false)
      : EmitCalls<Job, Sink&, Place, EmitGate>(sink, place, shape) {
    this->is_open = !will_fail;
  }

  YOKE_CALLS_HOST_CODE
  YOKE_HD Position position() const {
    if constexpr (NotesPositions<Sink>) this->sink_.note_position();
    const Position found = this->blamed();
    if (found.file == unlocated_file) this->report({MapFault::unlocated, 0, found});
    return found;
  }

  /// Fails the job, naming this item, `code` and `message`, unless max_failed_items lets the item
  /// be set aside. All that the item emits, before or after, is then dropped; what it counts is
  /// kept. The message is copied, and cut to 120 bytes. This returns, and so should `map`.
  YOKE_HD void fail(std::int64_t code, Text message = {}) {
#if !defined(__CUDA_ARCH__)
    static_cast<void>(&FailCalls<Job>::are_noted);
#endif
    if (failed_) return;
    failed_ = true;
    this->is_open = false;
    const MapFault::Kind kind =
        this->has_passed_any ? MapFault::failed_after_emitting : MapFault::failed;
    report_call({kind, code, this->blamed()}, message);
  }
  YOKE_HD void fail(Text message) { fail(0, message); }

 private:
  template <class, class, class...>
  friend class BoundJob;
  template <class>
  friend class ForwardingEmitter;

  YOKE_HD bool has_failed() const { return failed_; }

  /// For an item that was expected to fail. nvcc may round the two copies of `map` differently, so
  /// the second need not fail it, and its emits must not vanish unnoticed.
  YOKE_HD void fail_as_expected() {
    if (!failed_)
      report_call({MapFault::failed, 0, this->blamed()}, "it failed in one of two runs");
  }

  YOKE_CALLS_HOST_CODE
  YOKE_HD void report_call(const MapFault& fault, Text message) {
    this->sink_.fail(fault, message);
  }

  bool failed_ = false;
};

/// A RowsView with its columns by value.
template <class Item>
struct ItemsView {
  YOKE_HD explicit ItemsView(const RowsView& items) : rows(items.rows) {
    for (std::size_t i = 0; i < column_count<Item>; ++i) columns[i] = items.columns[i];
  }

  YOKE_HD Item operator[](std::uint32_t row) const { return read_item<Item>(columns, row); }

  ColumnView columns[column_count<Item>];
  std::uint64_t rows;
};

/// A job with one batch of its input: all that a CPU loop or a kernel needs to call `map`.
template <class UserJob, class UserItem, class... Sides>
class BoundJob {
 public:
  using Job = UserJob;
  using Item = UserItem;

  explicit BoundJob(const MapInput& input) : BoundJob(input, Indices{}) {}

  YOKE_HD const ItemsView<Item>& items() const { return items_; }
  YOKE_HD const OriginsView& origins() const { return origins_; }
  YOKE_HD std::uint32_t rows() const { return static_cast<std::uint32_t>(items_.rows); }
  YOKE_HD DenseShape shape() const { return shape_; }

  /// For kernels, whose item may be of another batch.
  template <class Place, class Sink>
  YOKE_DEVICE void map(Item&& item, Place place, Sink& sink, bool will_fail) const {
    map(static_cast<Item&&>(item), place, sink, will_fail, Indices{});
  }
  /// For CPUs alone, where `map` may be a host function.
  template <class Sink>
  void map_on_host(std::uint32_t row, Sink& sink) const {
    map_on_host(row, sink, Indices{});
    if constexpr (HoldsEmits<Sink>) sink.end_item();
  }

 private:
  using Indices = std::index_sequence_for<Sides...>;

  template <std::size_t... Side>
  BoundJob(const MapInput& input, std::index_sequence<Side...>)
      : job_(load_bytes<Job>(input.job)),
        items_(input.items),
        origins_(input.origins),
        shape_(input.shape),
        sides_(side_view<Sides>(input.sides[Side])..., 0) {}

  template <class Place, class Sink, std::size_t... Side>
  YOKE_DEVICE void map(Item&& item, Place place, Sink& sink, bool will_fail,
                       std::index_sequence<Side...>) const {
    Emitter<Job, Sink, Place> emit(sink, place, shape_, will_fail);
    job_.map(static_cast<Item&&>(item), emit, get<Side>(sides_)...);
    if (will_fail) emit.fail_as_expected();
  }
  template <class Sink, std::size_t... Side>
  void map_on_host(std::uint32_t row, Sink& sink, std::index_sequence<Side...>) const {
    Emitter<Job, Sink> emit(sink, {origins_, row}, shape_);
    job_.map(items_[row], emit, get<Side>(sides_)...);
  }

  Job job_;
  ItemsView<Item> items_;
  OriginsView origins_;
  DenseShape shape_;
  /// Ends in a filler, since a Tuple cannot be empty. It is wide enough to leave no padding.
  Tuple<SideView<Sides>..., std::uint64_t> sides_;
};

}  // namespace yoke::detail
