// Comparing values by what they mean, whichever engine they came from.
#pragma once

#include <cstdint>
#include <span>

#include "core/cell.h"

namespace rowtide {

struct Hash128 {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  bool operator==(const Hash128&) const = default;
};

// For unordered containers.
struct Hash128Hasher {
  std::size_t operator()(const Hash128& hash) const { return hash.low; }
};

// Equal for cells of one kind with one value: decimals whatever their trailing zeros, JSON whatever
// its spacing, escapes, member order and spelling of numbers, every NaN, and both zeros. An Int
// and a Decimal of one value are equal too. The state stores these hashes, so they never change.
Hash128 hash_cells(Row row);
Hash128 hash_cells(Row row, std::span<const std::size_t> indexes);

bool same_value(const Cell& a, const Cell& b);

}  // namespace rowtide
