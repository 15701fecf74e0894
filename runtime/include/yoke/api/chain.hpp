#pragma once

#include <yoke/detail/job/chained.hpp>

namespace yoke {
// Lookup by argument does not look in here, so a program's own `chain` stays unambiguous.
namespace chains {

/// One job in which each transform's `emit` calls the `map` of the next, with nothing stored
/// between them. It has the form of the last job. Side data is dealt out in order: each `map` gets
/// as many as it requires.
template <class First, class Second, class... Later>
auto chain(const First& first, const Second& second, const Later&... later) {
  if constexpr (sizeof...(Later) > 0) {
    return chains::chain(first, chains::chain(second, later...));
  } else if constexpr (detail::IsChain<First>) {
    return chains::chain(first.first_job(), first.later_jobs(), second);
  } else if constexpr (!detail::explain<detail::broken_chain_rule<First, Second>()>()) {
    return second;
  } else if constexpr (detail::HasPrepared<First>) {
    return detail::PreparedChain<First, Second>(first, second);
  } else {
    return detail::Chain<First, Second>(first, second);
  }
}

}  // namespace chains

using namespace chains;

}  // namespace yoke
