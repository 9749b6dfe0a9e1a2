#include "engine/latest_rows.h"

#include <algorithm>
#include <unordered_set>

namespace rowtide {

LatestRows::LatestRows(const TablePlan& plan, Reader& target, const Batch& rows,
                       std::int64_t sequence)
    : plan_(plan), rows_(plan.target.columns.size()) {
  const Batch keys = distinct_keys(rows, plan.key);
  if (keys.empty()) {
    return;
  }
  Scan scan{&plan.target, plan.target.columns};
  scan.keys = &keys;
  const auto version = [&](Row row) {
    return plan.sequence_at ? row[*plan.sequence_at].integer : 0;
  };
  target.scan(scan, [&](const Batch& batch) {
    for (std::size_t i = 0; i < batch.rows(); ++i) {
      const Row row = batch.row(i);
      if (version(row) > sequence) {
        continue;
      }
      const auto [entry, is_first] = index_.emplace(hash_cells(row, plan.key), rows_.rows());
      if (is_first || version(row) > version(rows_.row(entry->second))) {
        entry->second = rows_.rows();
        rows_.add_copy(row);
      }
    }
  });
}

std::optional<Row> LatestRows::find(const Hash128& key) const {
  const auto found = index_.find(key);
  if (found == index_.end() || is_tombstone(plan_, rows_.row(found->second))) {
    return std::nullopt;
  }
  return rows_.row(found->second);
}

bool is_tombstone(const TablePlan& plan, Row target_row) {
  if (plan.deleted_at) {
    return !target_row[*plan.deleted_at].is_null();
  }
  if (!plan.history() || !plan.change_at) {
    return false;
  }
  const Cell& change = target_row[*plan.change_at];
  return change.kind == Kind::Text && change.bytes() == kDeleted;
}

Batch distinct_keys(const Batch& rows, const std::vector<std::size_t>& key) {
  Batch keys(key.size());
  std::unordered_set<Hash128, Hash128Hasher> seen;
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    const Row row = rows.row(i);
    const bool has_null =
        std::ranges::any_of(key, [&](std::size_t at) { return row[at].is_null(); });
    if (!has_null && seen.insert(hash_cells(row, key)).second) {
      std::ranges::transform(key, keys.add_row().begin(), [&](std::size_t at) { return row[at]; });
    }
  }
  return keys;
}

}  // namespace rowtide
