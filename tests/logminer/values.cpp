#include "tests/logminer/values.h"

#include <fmt/core.h>

#include <array>
#include <ctime>
#include <map>

#include "core/convert.h"
#include "odbc/unicode.h"
#include "sql/dialect.h"

namespace rowtide::logminer {
namespace {

std::string random_text(Dice& dice) {
  static constexpr std::array kPieces{"a",     "'",  "''",      "é",   "😀", "NULL",    " where ",
                                      " and ", ", ", ")",       "\"x", "\n", "\\",      "\\00EB",
                                      "||",    ";",  "UNISTR(", "/*",  " ",  "ROWID = "};
  std::string value;
  for (auto count = dice.one_in(25) ? 1200 : 1 + dice.below(5); count > 0; --count) {
    value += dice.among(kPieces);
  }
  return value;
}

Datum random_decimal(Dice& dice) {
  const std::string sign = dice.one_in(2) ? "-" : "";
  const std::int64_t digit = 1 + dice.below(9);
  const std::array<std::pair<std::string, std::string>, 4> forms{{
      {fmt::format("0.0{}", digit), fmt::format(".0{}", digit)},
      {fmt::format("{}5{:0>44}", digit, ""), fmt::format("{}.5000E+45", digit)},
      {fmt::format("0.{:0>49}{}", "", digit), fmt::format("{}.0E-50", digit)},
      {fmt::format("{:9>30}.{}", "", digit), fmt::format("{:9>30}.{}", "", digit)},
  }};
  const auto& [plain, redo] = dice.among(forms);
  return {Value(Cell::of_bytes(Kind::Decimal, sign + plain)), "'" + sign + redo + "'"};
}

std::string wall(std::time_t seconds) {
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return fmt::format(" {:04}-{:02}-{:02} {:02}:{:02}:{:02}", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec);
}

Datum random_moment(const Type& type, Dice& dice) {
  const std::int64_t seconds = dice.below(8'000'000'000) - 4'000'000'000;
  const bool is_date = type.native == "DATE";
  const auto nanos = static_cast<std::uint32_t>(is_date ? 0 : dice.below(2) * dice.below(1e9));
  const Value value(Cell::of_integer(type.kind, seconds, nanos));
  const std::string fraction = nanos == 0 ? "." : fmt::format(".{:09}", nanos);
  if (is_date) {
    return {value, fmt::format("TO_DATE('{}', 'SYYYY-MM-DD HH24:MI:SS')", wall(seconds))};
  }
  if (type.native.ends_with("WITH TIME ZONE")) {
    return {value, fmt::format("TO_TIMESTAMP_TZ('{}{} -03:30')", wall(seconds - 12'600), fraction)};
  }
  return {value, fmt::format("TO_TIMESTAMP{}('{}{}')", type.kind == Kind::Timestamp ? "" : "_TZ",
                             wall(seconds), fraction)};
}

}  // namespace

Column column(const std::string& name, const std::string& native) {
  static const std::map<std::string, Kind> kKinds{
      {"NUMBER(10)", Kind::Int},
      {"NUMBER", Kind::Decimal},
      {"BINARY_FLOAT", Kind::Float},
      {"DATE", Kind::Timestamp},
      {"TIMESTAMP(9)", Kind::Timestamp},
      {"TIMESTAMP(9) WITH TIME ZONE", Kind::TimestampTz},
      {"TIMESTAMP(9) WITH LOCAL TIME ZONE", Kind::TimestampTz},
      {"RAW(20)", Kind::Bytes}};
  const Kind kind = kKinds.contains(native) ? kKinds.at(native) : Kind::Text;
  return {name, {.kind = kind, .bits = kind == Kind::Float ? 32 : 64, .native = native}};
}

Datum integer(std::int64_t number) {
  return {Value(Cell::of_int(number)), fmt::format("'{}'", number)};
}

Datum text(const std::string& value) {
  return {Value(Cell::of_text(value)), sql::between('\'', value)};
}

// The cut between two calls may fall inside a surrogate pair.
Datum national(const std::string& value) {
  std::string redo = "UNISTR('";
  int count = 0;
  for (const char16_t unit : odbc::to_utf16(value)) {
    redo += ++count % 7 == 0 ? "') || UNISTR('" : "";
    redo += unit > 0x7F
                ? fmt::format("\\{:04X}", static_cast<int>(unit))
                : std::string(unit == '\'' || unit == '\\' ? 2 : 1, static_cast<char>(unit));
  }
  return {Value(Cell::of_text(value)), redo + "')"};
}

Datum random_datum(const Column& column, Dice& dice) {
  const Type& type = column.type;
  const std::int64_t small = dice.below(60);
  if (dice.one_in(6)) {
    return {};
  }
  switch (type.kind) {
    case Kind::Int:
      return integer(small % 3 - 1);
    case Kind::Decimal:
      return random_decimal(dice);
    case Kind::Float: {
      const double tenths = static_cast<double>(small) / 10;
      return {Value(Cell::of_float(tenths)), fmt::format("{:.8E}", static_cast<float>(tenths))};
    }
    case Kind::Bytes:
      return {Value(Cell::of_bytes(Kind::Bytes, std::string{'\0', static_cast<char>(small)})),
              fmt::format("HEXTORAW('00{:02x}')", small)};
    case Kind::Text:
      break;
    default:
      return random_moment(type, dice);
  }
  if (type.native.starts_with("INTERVAL")) {
    return {Value(Cell::of_text(fmt::format("-{:02} 05:06:07.250000", small))),
            fmt::format("TO_DSINTERVAL('-{:09} 05:06:07.25')", small)};
  }
  return type.native.starts_with('N') ? national(random_text(dice)) : text(random_text(dice));
}

std::string spelled(const Cell& cell) {
  return fmt::format("{}:{}", kind_name(cell.kind), to_text(cell));
}

}  // namespace rowtide::logminer
