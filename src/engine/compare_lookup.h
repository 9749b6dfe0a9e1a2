// The second opinion before a row is removed: a scan can miss a row that moves, and leaves out
// those beyond `since` and `until`.
#pragma once

#include <unordered_set>

#include "core/row_hash.h"
#include "engine/plan.h"

namespace rowtide {

using KeySet = std::unordered_set<Hash128, Hash128Hasher>;

// The hashes of those of the target's keys that the source has, within the pipeline's filter. The
// key must not be transformed.
KeySet still_in_source(const TablePlan& plan, Reader& source, const Batch& target_keys);

}  // namespace rowtide
