// Turning a cell into another type without changing its value, and into text and back.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/batch.h"
#include "core/type.h"

namespace rowtide {

// Makes `cell` a value of `type`, with any new bytes in `arena`. Returns null on success; else
// leaves the cell alone and returns why it does not fit, as static text that quotes no value.
//
// NULL and Absent always fit. Fractions of a second beyond the type's are cut, and nothing else is
// ever rounded, clamped or shortened. Everything converts to Text (as append_text) and to Json;
// Text converts to whatever it spells; numbers and Bool convert among themselves when exact; a
// Timestamp and a TimestampTz convert as UTC; a Date is its midnight. Kind::Any takes any cell,
// applying its limits to the cell's own kind. Text becomes Json only if it is valid JSON; to make
// it a JSON string, use append_json.
const char* convert(Cell& cell, const Type& type, Arena& arena);

// The one text form of a value: true and false; a float's shortest digits that read back the same;
// ISO 8601 with a T, a Z for instants, and 0, 3, 6 or 9 digits of a second as needed (years outside
// 0000-9999 have a sign); infinity and -infinity; a hyphenated UUID; an ObjectId's 24 hex digits;
// bytes as \x and hex. NULL and Absent append nothing.
void append_text(std::string& out, const Cell& cell);
std::string to_text(const Cell& cell);

// As a JSON value: numbers bare (unless not finite), Json as it is, the rest as strings.
void append_json(std::string& out, const Cell& cell);

// Reads what to_text() wrote, or a user typed, as `kind`. Nothing if it is no such value.
std::optional<Value> parse_value(std::string_view text, Kind kind);

// Negative, zero or positive. For cursors: numbers of any kind among themselves, dates and
// timestamps among themselves, else bytewise within one kind. NULL comes first.
int order(const Cell& a, const Cell& b);

bool is_utf8(std::string_view bytes);

}  // namespace rowtide
