#pragma once

// Keyed jobs whose schema and reducer are chosen at run time. Such a job's key spells out its type,
// so every rank can build the type from the key alone.

#include <string>

#include <yoke/detail/job/job_type.hpp>

namespace yoke::detail {

/// For items of `schema`, whose last column is reduced by all those before it. It is also to be the
/// job's bytes. Throws Error if the last column holds no numbers of 4 or 8 bytes.
std::string aggregate_job_key(const Schema& schema, Arithmetic::Operator reducer);

}  // namespace yoke::detail
