#pragma once

#include <string>
#include <typeinfo>
#include <vector>

#include <yoke/detail/data/source_core.hpp>
#include <yoke/detail/job/job_type.hpp>

namespace yoke::detail {

/// The same on every rank once their signatures have been found equal.
std::string job_key(const std::type_info& call);

/// These throw Error for a key or kind that this program does not have.
const JobType& find_job(const std::string& key);
SourcePtr restore_registered_source(const SourceSpec& spec);

bool has_registered_source(const std::string& kind);

/// Adds a line to the signature, for something else that all ranks must have alike. Call it before
/// the rank starts.
void add_to_signature(std::string line);

/// A sorted line for each job and source type of this program, with its sizes.
std::vector<std::string> program_signature();

/// Of the executable and the shared libraries that hold a job, a source or yoke itself. Other
/// libraries may differ between hosts. Checkpoints store it.
const std::string& program_build_id();

/// Null if nvcc built no job of this program.
const GpuBackend* gpu_backend();

}  // namespace yoke::detail
