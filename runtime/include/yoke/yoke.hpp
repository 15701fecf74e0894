#pragma once

// The whole public API. docs/reference/api.md describes it.

#include <yoke/api/annotations.hpp>
#include <yoke/api/batch.hpp>
#include <yoke/api/chain.hpp>
#include <yoke/api/cluster.hpp>
#include <yoke/api/csv.hpp>
#include <yoke/api/dataset.hpp>
#include <yoke/api/error.hpp>
#include <yoke/api/exact_sum.hpp>
#include <yoke/api/failed_item.hpp>
#include <yoke/api/file_sources.hpp>
#include <yoke/api/formats.hpp>
#include <yoke/api/needs.hpp>
#include <yoke/api/order.hpp>
#include <yoke/api/policy.hpp>
#include <yoke/api/position.hpp>
#include <yoke/api/random.hpp>
#include <yoke/api/reducers.hpp>
#include <yoke/api/rows.hpp>
#include <yoke/api/source.hpp>
#include <yoke/api/sources.hpp>
#include <yoke/api/span.hpp>
#include <yoke/api/tables.hpp>
#include <yoke/api/tile.hpp>
#include <yoke/api/tiles.hpp>
#include <yoke/api/tuple.hpp>
#include <yoke/api/values.hpp>
#include <yoke/api/vectors.hpp>

// From here on, a call of a host function from a YOKE_HD one is an error. nvcc would only warn, and
// leave out the call with the branch that leads to it.
#if defined(__NVCC_DIAG_PRAGMA_SUPPORT__)
#pragma nv_diag_error 20011, 20013, 20014, 20015
// nvcc also calls a member unused if yoke has only checked its signature, and warnings are errors.
#pragma nv_diag_suppress 177
#endif
