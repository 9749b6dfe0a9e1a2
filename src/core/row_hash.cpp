#include "core/row_hash.h"

#include <cmath>

#include "core/hasher.h"
#include "core/json_text.h"

namespace rowtide {
namespace {

// Marks a Decimal or Json that has no canonical form, and so counts byte for byte.
constexpr std::uint8_t kVerbatim = 0xFF;

void add_verbatim(Hasher& hasher, const Cell& cell) {
  hasher.add(kVerbatim);
  hasher.add(cell.kind);
  hasher.add_bytes(cell.bytes());
}

void add_decimal(Hasher& hasher, const Cell& cell) {
  const std::optional<Digits> digits = parse_digits(cell.bytes());
  if (!digits) {
    add_verbatim(hasher, cell);
  } else if (const std::optional<std::int64_t> whole = to_integer(*digits)) {
    hasher.add(Kind::Int);
    hasher.add(*whole);
  } else {
    hasher.add(Kind::Decimal);
    hasher.add_digits(*digits);
  }
}

void add_json(Hasher& hasher, const Cell& cell) {
  if (const std::optional<Hash128> hash = hash_json(cell.bytes())) {
    hasher.add(Kind::Json);
    hasher.add(*hash);
  } else {
    add_verbatim(hasher, cell);
  }
}

double canonical(double value) {
  if (std::isnan(value)) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  return value == 0 ? 0.0 : value;
}

void add_cell(Hasher& hasher, const Cell& cell) {
  if (cell.kind == Kind::Decimal) {
    add_decimal(hasher, cell);
    return;
  }
  if (cell.kind == Kind::Json) {
    add_json(hasher, cell);
    return;
  }
  hasher.add(cell.kind);
  if (cell.has_bytes()) {
    hasher.add_bytes(cell.bytes());
  } else if (cell.kind == Kind::Float) {
    hasher.add(canonical(cell.real));
  } else if (!cell.is_null() && !cell.is_absent()) {
    hasher.add(cell.integer);
    if (cell.kind >= Kind::Time) {
      hasher.add(cell.nanos());
    }
  }
}

bool same_meaning(const Cell& a, const Cell& b) {
  return hash_cells({&a, 1}) == hash_cells({&b, 1});
}

}  // namespace

Hash128 hash_cells(Row row) {
  Hasher hasher;
  for (const Cell& cell : row) {
    add_cell(hasher, cell);
  }
  return hasher.finish();
}

Hash128 hash_cells(Row row, std::span<const std::size_t> indexes) {
  Hasher hasher;
  for (const std::size_t index : indexes) {
    add_cell(hasher, row[index]);
  }
  return hasher.finish();
}

bool same_value(const Cell& a, const Cell& b) {
  if (a.kind != b.kind) {
    return is_number(a.kind) && is_number(b.kind) && same_meaning(a, b);
  }
  if (a.has_bytes()) {
    return a.bytes() == b.bytes() ||
           ((a.kind == Kind::Decimal || a.kind == Kind::Json) && same_meaning(a, b));
  }
  if (a.kind == Kind::Float) {
    return a.real == b.real || (std::isnan(a.real) && std::isnan(b.real));
  }
  return a.is_null() || a.is_absent() ||
         (a.integer == b.integer && (a.kind < Kind::Time || a.nanos() == b.nanos()));
}

}  // namespace rowtide
