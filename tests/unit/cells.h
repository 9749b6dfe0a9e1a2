// Short ways to write the cells and types of a test.
#pragma once

#include <string>
#include <string_view>

#include "core/calendar.h"
#include "core/convert.h"

namespace rowtide {

inline Cell text(std::string_view value) {
  return Cell::of_text(value);
}

inline Cell decimal(std::string_view value) {
  return Cell::of_bytes(Kind::Decimal, value);
}

inline Cell json(std::string_view value) {
  return Cell::of_bytes(Kind::Json, value);
}

inline Cell moment(std::string_view value) {
  return parse_moment(value).value();
}

// Such as "int 7".
inline std::string shown(const Cell& cell) {
  return std::string(kind_name(cell.kind)) + (cell.is_null() ? "" : " " + to_text(cell));
}

inline constexpr std::string_view kUuidBytes =
    "\x12\x3e\x45\x67\xe8\x9b\x12\xd3\xa4\x56\x42\x66\x14\x17\x40\xff";
inline constexpr std::string_view kUuidText = "123e4567-e89b-12d3-a456-4266141740ff";

}  // namespace rowtide
