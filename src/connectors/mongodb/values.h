// Between one cell and one BSON value.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "connectors/mongodb/bson.h"
#include "core/batch.h"
#include "core/table.h"

namespace rowtide::mongodb {

// Cell::variant. A Decimal's is its exponent if that is positive.
inline constexpr std::uint8_t kMissingField = 1;  // Of a Null.
inline constexpr std::uint8_t kInt32 = 1;         // Of an Int; with neither, its column decides.
inline constexpr std::uint8_t kInt64 = 2;

// Column::definition of a column whose cells are made by native_cell().
inline constexpr std::string_view kNativeColumn = "bson";

inline bool is_missing(const Cell& cell) {
  return cell.is_null() && cell.variant == kMissingField;
}

Cell instant_of_millis(std::int64_t millis);

// Of a date or a timestamp, floored; infinities saturate.
std::int64_t millis_of(const Cell& moment);

// True for a timestamp that a BSON date cannot hold exactly.
bool is_finer_than_millis(const Cell& cell);

// A cell for any target. Its bytes lie in the element or the arena.
Cell portable_cell(const Element& value, Arena& arena);

// A cell from which put_cell() makes the same value again. A Native one is the tag and the bytes.
Cell native_cell(const Element& value, Arena& arena);

// As portable_cell(), but never NULL or Json, which make poor keys: those become text. If `mixed`,
// a string that reads like a value of another type is put in JSON's quotes, so that ids stay
// distinct when a target turns all of them into text.
Cell portable_id(const Element& id, bool mixed, Arena& arena);

// True if portable_id() spells this id as JSON.
bool is_spelled_as_json(const Element& id);

// The values that `text` may stand for in a column of mixed types, other than the string itself.
std::vector<Bson> other_readings(std::string_view text);

// The type of the cells of this kind that a collection gives.
Type type_of_kind(Kind kind);

// Writes the cell. A Time is text, as is a timestamp that is_finer_than_millis(). Throws BadRow.
Tag put_cell(Buffer& out, const Cell& cell, int bits = 64);
Bson to_bson(const Cell& cell);

}  // namespace rowtide::mongodb
