#pragma once

// For python/. Sources and jobs whose schemas are known only at run time.

#include "data/batch_shape.hpp"
#include "data/blocks.hpp"
#include "data/derived_source.hpp"
#include "data/reading.hpp"
#include "data/sequential_reader.hpp"
#include "data/shard_cache.hpp"
#include "io/hosts.hpp"
#include "io/output_folder.hpp"
#include "io/parquet/partitions.hpp"
#include "io/parquet/row_groups.hpp"
#include "job/job_families.hpp"
