#include "io/range.hpp"

#include <fmt/core.h>

#include <yoke/api/error.hpp>
#include <yoke/api/sources.hpp>

namespace yoke {
namespace {

struct Numbers {
  using Item = std::uint64_t;
  static constexpr bool copy_to_ranks = true;

  std::uint64_t first;
  std::uint64_t count;

  std::uint64_t size() const { return count; }
  void read(std::uint64_t begin, std::uint64_t end, ItemWriter<Item>& out) const {
    detail::Column& column = untyped(out).column(0);
    column.layout = detail::Layout::numbers;
    column.first_number = first + begin;
    column.rows = end - begin;
  }
};

}  // namespace

bool detail::is_range(const SourceCore& source) {
  const SourcePtr empty = untyped(range(0, 0));
  const SourceCore& known = *empty;
  return typeid(source) == typeid(known);
}

Dataset<std::uint64_t> range(std::uint64_t begin, std::uint64_t end) {
  if (end < begin) throw InputError(fmt::format("range({}, {}) ends before it begins", begin, end));
  return dataset(Numbers{begin, end - begin});
}

}  // namespace yoke
