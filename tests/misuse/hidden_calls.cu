// Host calls that --expt-relaxed-constexpr hides from nvcc's checks, in a kernel of each kind.
// test_host_calls.py reads the PTX, and nothing runs it.

#include <cstdint>
#include <string_view>

#include <yoke/yoke.hpp>

using Amount = std::uint64_t;

/// std::string_view::find calls the host's memchr.
template <bool Broken>
constexpr Amount hidden(Amount number) {
  const char letter = static_cast<char>(number);
  return Broken ? std::string_view(&letter, 1).find('x') : number;
}

template <bool Broken>
struct Transforming {
  using Value = Amount;

  YOKE_HD void map(Amount item, auto& emit) const { emit(hidden<Broken>(item)); }
};

template <bool Broken>
struct Adding : Transforming<Broken> {
  using Reduce = yoke::Sum;
};

template <bool Broken>
struct Counting {
  using Key = yoke::Text;
  using Value = Amount;
  using Reduce = yoke::Sum;

  YOKE_HD void map(yoke::Text word, auto& emit) const { emit(word, hidden<Broken>(word.size())); }
};

template <bool Broken>
struct AddingRows {
  using Value = double;
  using Reduce = yoke::Sum;

  int key_count() const { return 2; }
  int row_width() const { return 32; }
  YOKE_HD void map(yoke::Span<float> point, auto& emit) const {
    emit.row(0).add(point);
    emit.count(0, hidden<Broken>(point.size()));
  }
};

template <bool Broken>
struct Merging : Transforming<false> {
  struct Reduce {
    YOKE_HD static Amount identity() { return 0; }
    YOKE_HD static void add(Amount& into, Amount value) { into += value; }
    YOKE_HD static void merge(Amount& into, Amount from) { into += hidden<Broken>(from); }
  };
};

namespace yoke::detail {

template <bool Broken>
void use_kernels(const void** kernels) {
  const auto use = [&](auto* kernel) { *kernels++ = reinterpret_cast<const void*>(kernel); };
  use(map_to_output<BoundJob<Transforming<Broken>, Amount>>);
  use(map_to_value<BoundJob<Adding<Broken>, Amount>>);
  use(map_to_log<BoundJob<Counting<Broken>, Text>>);
  use(map_to_cells<BoundJob<AddingRows<Broken>, Span<float>>>);
  use(map_to_block_cells<BoundJob<AddingRows<Broken>, Span<float>>>);
  use(map_to_value<BoundJob<Merging<Broken>, Amount>>);
  use(apply_chains<ReductionOf<Merging<Broken>>>);
}
template void use_kernels<false>(const void**);
template void use_kernels<true>(const void**);

}  // namespace yoke::detail
