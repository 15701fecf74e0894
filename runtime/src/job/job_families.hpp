#pragma once

// Job types that are made at run time, from their keys, since they depend on a schema that is only
// known then.

#include <string>

#include <yoke/detail/job/job_type.hpp>

namespace yoke::detail {

using MakeJobType = JobType (*)(const std::string& key);

/// Called before main, for the keys that start with `prefix`.
bool register_job_family(std::string prefix, MakeJobType make);

/// Null for a key of no family. The type lasts as long as the process. Throws what `make` throws.
const JobType* find_in_job_families(const std::string& key);

}  // namespace yoke::detail
