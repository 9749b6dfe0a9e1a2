#include <charconv>
#include <cmath>

#include "core/calendar.h"
#include "core/convert.h"
#include "core/digits.h"
#include "core/json_text.h"
#include "core/text.h"

namespace rowtide {
namespace {

template <typename Number>
void append_number(std::string& out, Number number) {
  NumberBuffer buffer;
  const char* end = std::to_chars(buffer.begin(), buffer.end(), number).ptr;
  out.append(buffer.data(), static_cast<std::size_t>(end - buffer.data()));
}

void append_float(std::string& out, double value) {
  // Above this, to_chars may spell out a whole number's binary value in place of its fewest digits.
  constexpr double kLargestPlain = 9'007'199'254'740'992.0;
  if (std::isnan(value)) {
    out += "NaN";
  } else if (std::isinf(value)) {
    out += value < 0 ? "-Infinity" : "Infinity";
  } else if (std::abs(value) > kLargestPlain) {
    NumberBuffer buffer;
    out.append(
        buffer.data(),
        std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr);
  } else {
    append_number(out, value);
  }
}

void append_uuid(std::string& out, std::string_view bytes) {
  for (const std::size_t group : {4, 2, 2, 2}) {
    append_hex(out, bytes.substr(0, group));
    out += '-';
    bytes.remove_prefix(group);
  }
  append_hex(out, bytes);
}

bool is_bare_in_json(const Cell& cell) {
  switch (cell.kind) {
    case Kind::Float:
      return std::isfinite(cell.real);
    case Kind::Decimal:
      return !cell.bytes().ends_with('N') && !cell.bytes().ends_with('y');
    default:
      return cell.kind == Kind::Bool || cell.kind == Kind::Int || cell.kind == Kind::Json;
  }
}

}  // namespace

void append_text(std::string& out, const Cell& cell) {
  switch (cell.kind) {
    case Kind::Null:
    case Kind::Absent:
    case Kind::Any:
      break;
    case Kind::Bool:
      out += cell.integer != 0 ? "true" : "false";
      break;
    case Kind::Int:
      append_number(out, cell.integer);
      break;
    case Kind::Float:
      append_float(out, cell.real);
      break;
    case Kind::Decimal:
    case Kind::Text:
    case Kind::Json:
      out += cell.bytes();
      break;
    case Kind::Bytes:
    case Kind::Native:
      out += "\\x";
      [[fallthrough]];
    case Kind::ObjectId:
      append_hex(out, cell.bytes());
      break;
    case Kind::Uuid:
      append_uuid(out, cell.bytes());
      break;
    case Kind::Date:
    case Kind::Time:
    case Kind::Timestamp:
    case Kind::TimestampTz:
      append_moment(out, cell);
      break;
  }
}

std::string to_text(const Cell& cell) {
  std::string text;
  append_text(text, cell);
  return text;
}

void append_json(std::string& out, const Cell& cell) {
  if (cell.is_null() || cell.is_absent()) {
    out += "null";
  } else if (cell.kind == Kind::Text) {
    append_json_string(out, cell.bytes());
  } else if (is_bare_in_json(cell)) {
    append_text(out, cell);
  } else {
    // The only character of these texts that needs an escape is the backslash that starts bytes.
    out += cell.kind == Kind::Bytes || cell.kind == Kind::Native ? "\"\\" : "\"";
    append_text(out, cell);
    out += '"';
  }
}

std::optional<Value> parse_value(std::string_view text, Kind kind) {
  if (kind == Kind::Null) {
    return text.empty() ? std::optional(Value()) : std::nullopt;
  }
  Arena arena;
  Cell cell = Cell::of_text(text);
  if (!is_utf8(text) ||
      convert(cell, Type::of(kind == Kind::Native ? Kind::Bytes : kind), arena) != nullptr) {
    return std::nullopt;
  }
  if (kind == Kind::Native) {
    cell.kind = kind;
  }
  return Value(cell);
}

}  // namespace rowtide
