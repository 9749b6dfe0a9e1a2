// One value of one row, borrowed (Cell) or owned (Value).
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "core/type.h"

namespace rowtide {

// Sixteen bytes that own nothing: `data` points into a Batch's arena or a driver's buffer.
//
//   Bool, Int               `integer`
//   Float                   `real`; a 32-bit float is the double nearest to its shortest digits
//   Date                    `integer`: days since 1970-01-01, proleptic Gregorian
//   Time                    `integer`: seconds since midnight; nanoseconds in `size`
//   Timestamp, TimestampTz  `integer`: seconds since 1970 (floored); nanoseconds in `size`
//   Decimal                 bytes: -?digits[.digits] with no exponent, NaN, Infinity or -Infinity
//   Text, Json              bytes: valid UTF-8
//   Uuid, ObjectId          bytes: 16 and 12
//   Bytes, Native           bytes
//
// An infinite date or timestamp has `integer` at kInfinity or -kInfinity.
struct Cell {
  static constexpr std::int64_t kInfinity = std::numeric_limits<std::int64_t>::max();

  Kind kind = Kind::Null;
  // A hint from a connector to its own kind of target, such as a BSON subtype. Never compared, and
  // zero unless the table was described with a Fidelity other than Portable.
  std::uint8_t variant = 0;
  std::uint32_t size = 0;
  union {
    std::int64_t integer = 0;
    double real;
    const char* data;
  };

  static Cell absent() { return of_integer(Kind::Absent, 0); }
  static Cell of_bool(bool value) { return of_integer(Kind::Bool, value ? 1 : 0); }
  static Cell of_int(std::int64_t value) { return of_integer(Kind::Int, value); }
  static Cell of_text(std::string_view text) { return of_bytes(Kind::Text, text); }

  static Cell of_integer(Kind kind, std::int64_t value, std::uint32_t nanos = 0) {
    Cell cell;
    cell.kind = kind;
    cell.size = nanos;
    cell.integer = value;
    return cell;
  }

  static Cell of_float(double value) {
    Cell cell;
    cell.kind = Kind::Float;
    cell.real = value;
    return cell;
  }

  static Cell of_bytes(Kind kind, std::string_view bytes) {
    Cell cell;
    cell.kind = kind;
    cell.size = static_cast<std::uint32_t>(bytes.size());
    cell.data = bytes.data();
    return cell;
  }

  bool is_null() const { return kind == Kind::Null; }
  bool is_absent() const { return kind == Kind::Absent; }
  bool is_infinite() const { return integer == kInfinity || integer == -kInfinity; }
  std::uint32_t nanos() const { return size; }
  std::string_view bytes() const { return {data, size}; }

  bool has_bytes() const {
    return kind == Kind::Decimal || kind == Kind::Text || kind == Kind::Bytes || kind >= Kind::Uuid;
  }
};

using Row = std::span<const Cell>;

// A cell that owns its bytes, for positions and bounds. NULL by default.
class Value {
 public:
  Value() = default;
  explicit Value(const Cell& cell) : cell_(cell), bytes_(cell.has_bytes() ? cell.bytes() : "") {}

  // Valid while this Value is neither changed nor moved.
  Cell cell() const {
    Cell view = cell_;
    if (view.has_bytes()) {
      view.data = bytes_.data();
    }
    return view;
  }

  Kind kind() const { return cell_.kind; }
  bool is_null() const { return cell_.is_null(); }

 private:
  Cell cell_;
  std::string bytes_;
};

}  // namespace rowtide
