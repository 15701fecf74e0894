#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

#include <yoke/detail/data/host_batch.hpp>

namespace yoke {
namespace detail {

/// The compiled core's side of one call to `reduce_group`.
class GroupCall {
 public:
  virtual ~GroupCall() = default;

  /// Once `row` has reached `end_row`: moves on to the key's next values, if it has more.
  virtual void fetch_more() = 0;
  /// Takes `output` away if it has grown large.
  virtual void check_output() = 0;

  const ColumnView* key_columns = nullptr;
  std::uint64_t key_row = 0;
  const ColumnView* value_columns = nullptr;
  std::uint64_t row = 0;
  std::uint64_t end_row = 0;
  HostBatch output;
};

}  // namespace detail

/// The values of one key, in input order. They are streamed, and so can be read only once. Spans in
/// a value are valid until the iterator moves on.
template <class T>
class Values {
 public:
  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = T;

    Iterator() = default;
    explicit Iterator(detail::GroupCall& call) : call_(&call) {}

    T operator*() const { return detail::read_item<T>(call_->value_columns, call_->row); }
    Iterator& operator++() {
      if (++call_->row == call_->end_row) call_->fetch_more();
      return *this;
    }
    void operator++(int) { ++*this; }
    friend bool operator==(const Iterator& left, const Iterator& right) {
      return left.at_end() == right.at_end();
    }

   private:
    bool at_end() const { return call_ == nullptr || call_->row == call_->end_row; }

    detail::GroupCall* call_ = nullptr;
  };

  explicit Values(detail::GroupCall& call) : call_(&call) {}

  /// At the first value that has not been passed yet.
  Iterator begin() const { return Iterator(*call_); }
  Iterator end() const { return {}; }

 private:
  detail::GroupCall* call_;
};

}  // namespace yoke
