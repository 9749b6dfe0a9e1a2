#include "connectors/sqlite/cells.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "connectors/sqlite/types.h"
#include "core/calendar.h"
#include "core/convert.h"
#include "core/error.h"

namespace rowtide::sqlite {
namespace {

constexpr int kMicroDigits = 6;
constexpr int kNanoDigits = 9;

int digits_needed(const Cell& moment) {
  return moment.nanos() % 1000 == 0 ? kMicroDigits : kNanoDigits;
}

std::optional<Cell> parse_as(Kind kind, const Cell& stored) {
  if (stored.kind != Kind::Text) {
    return std::nullopt;
  }
  if (kind == Kind::Time) {
    return parse_time_of_day(stored.bytes());
  }
  return is_moment(kind) ? parse_moment(stored.bytes()) : std::nullopt;
}

Cell stored_number(std::string_view decimal) {
  const char* end = decimal.data() + decimal.size();
  std::int64_t whole = 0;
  const auto [stop, failure] = std::from_chars(decimal.data(), end, whole);
  if (stop == end && failure == std::errc()) {
    return Cell::of_int(whole);
  }
  double real = 0;
  if (std::from_chars(decimal.data(), end, real).ec != std::errc()) {
    throw Error(ErrorKind::BadRow, "a decimal is beyond the range of SQLite's numbers");
  }
  return Cell::of_float(real);
}

}  // namespace

Cell stored_cell(sqlite3_value* value) {
  const auto bytes = [&](Kind kind, const void* data) {
    const auto size = static_cast<std::size_t>(sqlite3_value_bytes(value));
    return Cell::of_bytes(kind, {static_cast<const char*>(data), size});
  };
  switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
      return Cell::of_int(sqlite3_value_int64(value));
    case SQLITE_FLOAT:
      return Cell::of_float(sqlite3_value_double(value));
    case SQLITE_BLOB:
      return bytes(Kind::Bytes, sqlite3_value_blob(value));
    case SQLITE_TEXT: {
      Cell cell = bytes(Kind::Text, sqlite3_value_text(value));
      if (!is_utf8(cell.bytes())) {
        cell.kind = Kind::Bytes;
        cell.variant = kBrokenText;
      }
      return cell;
    }
    default:
      return {};
  }
}

Decoder::Decoder(const Column& column)
    : type_(column.type),
      as_stored_(is_as_stored(column)),
      numbers_as_text_(keeps_numbers_as_text(column.type.native)) {}

bool Decoder::interpret(Cell& cell, Arena& arena) const {
  const bool text = cell.kind == Kind::Text;
  const auto converts = [&] { return convert(cell, type_, arena) == nullptr; };
  if (as_stored_) {
    return type_.kind == Kind::Decimal && is_number(cell.kind);
  }
  switch (type_.kind) {
    case Kind::Bool:
    case Kind::Float:
      return cell.kind == Kind::Int && converts();
    case Kind::Decimal:
      return (is_number(cell.kind) || (text && numbers_as_text_)) && converts();
    case Kind::Bytes:
      cell.kind = text ? Kind::Bytes : cell.kind;
      return text;
    case Kind::Uuid:
      return (text || cell.kind == Kind::Bytes) && converts();
    case Kind::Json:
      return cell.kind != Kind::Bytes && converts();
    default:
      return interpret_moment(cell, arena);
  }
}

// A date is also a timestamp, and one without a zone is in UTC, as SQLite's own functions have it.
bool Decoder::interpret_moment(Cell& cell, Arena& arena) const {
  std::optional<Cell> moment = parse_as(type_.kind, cell);
  if (!moment || moment->kind > type_.kind || digits_needed(*moment) > type_.fraction ||
      (moment->kind != type_.kind && convert(*moment, type_, arena) != nullptr)) {
    return false;
  }
  cell = *moment;
  return true;
}

Type Decoder::type_for(const Cell& stored) const {
  if (const std::optional<Cell> moment = parse_as(type_.kind, stored)) {
    Type type = Type::of(moment->kind);
    type.fraction = digits_needed(*moment);
    return type;
  }
  return Type::of(type_.kind == Kind::Decimal && is_number(stored.kind) ? Kind::Decimal
                                                                        : stored.kind);
}

void Decoder::grow(const Cell& stored) {
  Type other = type_for(stored);
  if (is_moment(other.kind)) {
    other.fraction = std::max(other.fraction, type_.kind == Kind::Date ? 0 : type_.fraction);
    other.kind = std::max(other.kind, type_.kind);
  } else if (type_.kind != Kind::Bool || other.kind != Kind::Int) {
    other = widen(type_, other);
  }
  other.native = type_.native;
  type_ = std::move(other);
}

Encoder::Encoder(const Type& type) : numbers_as_text_(keeps_numbers_as_text(type.native)) {}

Cell Encoder::encode(const Cell& cell, Arena& arena) {
  switch (cell.kind) {
    case Kind::Null:
    case Kind::Int:
    case Kind::Float:
    case Kind::Text:
    case Kind::Bytes:
      return cell;
    case Kind::Bool:
      return Cell::of_int(cell.integer);
    case Kind::Json:
      return Cell::of_text(cell.bytes());
    case Kind::Decimal:
      return numbers_as_text_ ? Cell::of_text(cell.bytes()) : stored_number(cell.bytes());
    case Kind::TimestampTz:
      // With a fraction only sometimes, the final Z would make the text sort out of order.
      text_.clear();
      append_moment(text_, cell, digits_needed(cell));
      return Cell::of_text(arena.copy(text_));
    default:
      text_.clear();
      append_text(text_, cell);
      return Cell::of_text(arena.copy(text_));
  }
}

}  // namespace rowtide::sqlite
