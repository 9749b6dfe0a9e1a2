#include "connectors/mongodb/values.h"

#include <algorithm>
#include <limits>

#include "connectors/mongodb/decimal.h"
#include "connectors/mongodb/json.h"
#include "core/calendar.h"
#include "core/convert.h"

namespace rowtide::mongodb {
namespace {

constexpr std::int64_t kMillisPerSecond = 1000;
constexpr std::uint32_t kNanosPerMilli = 1'000'000;
constexpr std::size_t kUuidBytes = 16;

std::string& scratch() {
  thread_local std::string text;
  text.clear();
  return text;
}

// Servers accept strings that are not UTF-8; those are kept as bytes.
Cell textual(Kind kind, std::string_view text) {
  return Cell::of_bytes(is_utf8(text) ? kind : Kind::Bytes, text);
}

Cell json_cell(Kind kind, const Element& value, Decimals decimals, Arena& arena) {
  std::string& json = scratch();
  append_extended_json(json, value, decimals);
  return textual(kind, arena.copy(json));
}

bool is_uuid(const Element& binary) {
  return binary.subtype() == Subtype::Uuid && binary.payload().size() == kUuidBytes;
}

Cell opaque_cell(const Element& value, Arena& arena) {
  char* bytes = arena.allocate(value.bytes.size() + 1);
  bytes[0] = static_cast<char>(value.tag);
  std::ranges::copy(value.bytes, bytes + 1);
  return Cell::of_bytes(Kind::Native, {bytes, value.bytes.size() + 1});
}

Cell native_decimal(const Element& value, Arena& arena) {
  std::string& digits = scratch();
  const int exponent = append_decimal(digits, value);
  if (exponent > std::numeric_limits<std::uint8_t>::max()) {
    return opaque_cell(value, arena);
  }
  Cell cell = Cell::of_bytes(Kind::Decimal, arena.copy(digits));
  cell.variant = static_cast<std::uint8_t>(std::max(exponent, 0));
  return cell;
}

Tag put_integer(Buffer& out, const Cell& cell, int bits) {
  const bool narrow = cell.variant == kInt32 || (cell.variant != kInt64 && bits <= 32);
  if (narrow && std::in_range<std::int32_t>(cell.integer)) {
    out.put(static_cast<std::int32_t>(cell.integer));
    return Tag::Int32;
  }
  out.put(cell.integer);
  return Tag::Int64;
}

Tag put_as_text(Buffer& out, const Cell& cell) {
  std::string& text = scratch();
  append_text(text, cell);
  return out.string(text);
}

}  // namespace

Cell instant_of_millis(std::int64_t millis) {
  const std::int64_t rest = millis % kMillisPerSecond;
  const auto nanos = static_cast<std::uint32_t>(rest < 0 ? rest + kMillisPerSecond : rest);
  return Cell::of_integer(Kind::TimestampTz, millis / kMillisPerSecond - (rest < 0 ? 1 : 0),
                          nanos * kNanosPerMilli);
}

std::int64_t millis_of(const Cell& moment) {
  using Limits = std::numeric_limits<std::int64_t>;
  const __int128_t unit = kMillisPerSecond * (moment.kind == Kind::Date ? kSecondsPerDay : 1);
  const __int128_t millis = moment.integer * unit + moment.nanos() / kNanosPerMilli;
  return static_cast<std::int64_t>(std::clamp<__int128_t>(millis, Limits::min(), Limits::max()));
}

bool is_finer_than_millis(const Cell& cell) {
  return (cell.kind == Kind::Timestamp || cell.kind == Kind::TimestampTz) &&
         cell.nanos() % kNanosPerMilli != 0;
}

Cell portable_cell(const Element& value, Arena& arena) {
  switch (value.tag) {
    case Tag::Missing:
    case Tag::Null:
    case Tag::Undefined:
      return {};
    case Tag::Bool:
      return Cell::of_bool(value.integer() != 0);
    case Tag::Int32:
      return Cell::of_int(value.as<std::int32_t>());
    case Tag::Int64:
      return Cell::of_int(value.as<std::int64_t>());
    case Tag::Double:
      return Cell::of_float(value.as<double>());
    case Tag::Decimal: {
      std::string& digits = scratch();
      append_decimal(digits, value);
      return Cell::of_bytes(Kind::Decimal, arena.copy(digits));
    }
    case Tag::String:
    case Tag::Symbol:
      return textual(Kind::Text, value.text());
    case Tag::Binary:
      return Cell::of_bytes(is_uuid(value) ? Kind::Uuid : Kind::Bytes, value.payload());
    case Tag::ObjectId:
      return Cell::of_bytes(Kind::ObjectId, value.bytes);
    case Tag::Date:
      return instant_of_millis(value.as<std::int64_t>());
    default:
      return json_cell(Kind::Json, value, Decimals::Bare, arena);
  }
}

Cell native_cell(const Element& value, Arena& arena) {
  Cell cell;
  switch (value.tag) {
    case Tag::Missing:
      cell.variant = kMissingField;
      return cell;
    case Tag::Int32:
    case Tag::Int64:
      cell = Cell::of_int(value.integer());
      cell.variant = value.tag == Tag::Int32 ? kInt32 : kInt64;
      return cell;
    case Tag::Decimal:
      return native_decimal(value, arena);
    case Tag::String:
      return is_utf8(value.text()) ? Cell::of_text(value.text()) : opaque_cell(value, arena);
    case Tag::Binary:
      return is_uuid(value) || value.subtype() == Subtype::Generic ? portable_cell(value, arena)
                                                                   : opaque_cell(value, arena);
    case Tag::Null:
    case Tag::Bool:
    case Tag::Double:
    case Tag::ObjectId:
    case Tag::Date:
      return portable_cell(value, arena);
    default:
      return opaque_cell(value, arena);
  }
}

bool is_spelled_as_json(const Element& id) {
  switch (id.tag) {
    case Tag::Binary:
      return !is_uuid(id) && id.subtype() != Subtype::Generic && id.subtype() != Subtype::OldUuid;
    case Tag::Document:
    case Tag::Null:
    case Tag::Timestamp:
    case Tag::Code:
    case Tag::CodeWithScope:
    case Tag::DbPointer:
    case Tag::MinKey:
    case Tag::MaxKey:
      return true;
    default:
      return false;
  }
}

Cell portable_id(const Element& id, bool mixed, Arena& arena) {
  if (is_spelled_as_json(id) ||
      (mixed && id.tag == Tag::String && !other_readings(id.text()).empty())) {
    return json_cell(Kind::Text, id, Decimals::Tagged, arena);
  }
  return portable_cell(id, arena);
}

std::vector<Bson> other_readings(std::string_view text) {
  std::vector<Bson> readings;
  if (text.starts_with('{') || text.starts_with('"') || text == "null") {
    if (Bson value = parse_extended_json(text)) {
      readings.push_back(std::move(value));
    }
    return readings;
  }
  for (const Kind kind : {Kind::Bool, Kind::Int, Kind::Float, Kind::Decimal, Kind::Bytes,
                          Kind::TimestampTz, Kind::Uuid, Kind::ObjectId}) {
    const std::optional<Value> value = parse_value(text, kind);
    if (!value || to_text(value->cell()) != text) {
      continue;
    }
    Cell cell = value->cell();
    Arena arena;
    if (convert(cell, type_of_kind(kind), arena) == nullptr) {
      readings.push_back(to_bson(cell));
    }
    if (kind == Kind::Bytes) {
      Buffer bytes;
      bytes.binary(cell.bytes(), Subtype::OldUuid);
      readings.emplace_back(Tag::Binary, std::move(bytes));
    }
  }
  return readings;
}

Type type_of_kind(Kind kind) {
  Type type = Type::of(kind);
  if (kind == Kind::Decimal) {
    type.precision = kDecimalDigits;
  } else if (kind == Kind::TimestampTz) {
    type.fraction = 3;
    type.holds_infinity = false;
  }
  return type;
}

Tag put_cell(Buffer& out, const Cell& cell, int bits) {
  switch (cell.kind) {
    case Kind::Bool:
      out.put(cell.integer != 0);
      return Tag::Bool;
    case Kind::Int:
      return put_integer(out, cell, bits);
    case Kind::Float:
      out.put(cell.real);
      return Tag::Double;
    case Kind::Decimal:
      return put_decimal(out, cell.bytes(), cell.variant);
    case Kind::Text:
      return out.string(cell.bytes());
    case Kind::Bytes:
      return out.binary(cell.bytes(), Subtype::Generic);
    case Kind::Uuid:
      return out.binary(cell.bytes(), Subtype::Uuid);
    case Kind::Time:
      return put_as_text(out, cell);
    case Kind::Date:
    case Kind::Timestamp:
    case Kind::TimestampTz:
      if (is_finer_than_millis(cell)) {
        return put_as_text(out, cell);
      }
      out.put(millis_of(cell));
      return Tag::Date;
    case Kind::ObjectId:
      out.append(cell.bytes());
      return Tag::ObjectId;
    case Kind::Json:
      return put_json(out, cell.bytes());
    case Kind::Native:
      out.append(cell.bytes().substr(1));
      return static_cast<Tag>(cell.data[0]);
    default:
      return Tag::Null;
  }
}

Bson to_bson(const Cell& cell) {
  Buffer bytes;
  const Tag tag = put_cell(bytes, cell);
  return {tag, std::move(bytes)};
}

}  // namespace rowtide::mongodb
