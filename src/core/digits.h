// A finite decimal number taken apart, so that it can be measured and compared without arithmetic.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/cell.h"

namespace rowtide {

// The value is `head` followed by `tail`, times ten to `exponent`. The digits neither start nor end
// with a zero, so zero has none. They point into the text that was parsed, either side of its
// point.
struct Digits {
  bool negative = false;
  std::string_view head;
  std::string_view tail;
  std::int64_t exponent = 0;

  std::int64_t count() const { return static_cast<std::int64_t>(head.size() + tail.size()); }
  bool is_zero() const { return count() == 0; }

  // Digits before the point; below 0.1, minus the zeros that follow it.
  std::int64_t magnitude() const { return count() + exponent; }

  char at(std::size_t index) const {
    return index < head.size() ? head[index] : tail[index - head.size()];
  }
};

// Reads [+-]digits[.digits][e[+-]digits]; either side of the point may be empty.
std::optional<Digits> parse_digits(std::string_view text);

// Room for the text of an Int or a Float.
using NumberBuffer = std::array<char, 32>;

// Of a Bool, an Int, a Float (its shortest digits), or the text of any other cell. Nothing for
// what is no finite number.
std::optional<Digits> digits_of(const Cell& cell, NumberBuffer& buffer);

// Negative, zero or positive.
int compare(const Digits& a, const Digits& b);

// Nothing unless it is whole and fits.
std::optional<std::int64_t> to_integer(const Digits& digits);

// As a Decimal cell spells it, with no needless zero. The caller bounds the exponent.
void append_plain(std::string& out, const Digits& digits);

}  // namespace rowtide
