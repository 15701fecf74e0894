#pragma once

#include <vector>

#include <yoke/scheduler/stage/ledger.hpp>
#include <yoke/scheduler/stage/stage_view.hpp>

namespace yoke::detail {

/// With no items pending: the trusted segments to doubt, since other devices would finish their
/// items sooner and the stage would then end earlier.
std::vector<SegmentId> find_stragglers(const StageView& stage, const Ledger& ledger);

}  // namespace yoke::detail
