// Between digits and Decimal128, exactly or not at all.
#pragma once

#include <string>
#include <string_view>

#include "connectors/mongodb/bson.h"

namespace rowtide::mongodb {

inline constexpr int kDecimalDigits = 34;

// Writes a Decimal cell's or a JSON number's text, keeping trailing zeros where there is room.
// A positive `exponent` moves that many of them into the exponent, so that 1000 is 1E+3 again.
// Throws BadRow if the number needs more than 34 digits or is out of range.
Tag put_decimal(Buffer& out, std::string_view text, int exponent = 0);

// Appends the value as a Decimal cell spells it, and returns its exponent.
int append_decimal(std::string& out, const Element& decimal);

}  // namespace rowtide::mongodb
