// What the target now holds for some keys: the row itself, or in a history its latest version.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <unordered_map>

#include "core/row_hash.h"
#include "engine/plan.h"

namespace rowtide {

class LatestRows {
 public:
  static constexpr std::int64_t kEveryVersion = std::numeric_limits<std::int64_t>::max();

  // `rows` begin with the target's copied columns; only their keys matter, and may repeat. Versions
  // after `sequence` are ignored, so that a replay sees what the first attempt saw.
  LatestRows(const TablePlan& plan, Reader& target, const Batch& rows,
             std::int64_t sequence = kEveryVersion);

  // By the hash of the key; nothing if the row is missing or its latest version is a delete.
  std::optional<Row> find(const Hash128& key) const;

 private:
  const TablePlan& plan_;
  Batch rows_;
  std::unordered_map<Hash128, std::size_t, Hash128Hasher> index_;
};

// True for a history's row, or a softly deleted one, that says its key is gone.
bool is_tombstone(const TablePlan& plan, Row target_row);

// The distinct values of these columns, borrowed from `rows`; none with a NULL.
Batch distinct_keys(const Batch& rows, const std::vector<std::size_t>& key);

}  // namespace rowtide
