#include "connectors/oracle/types.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.h"

namespace rowtide::oracle {
namespace {

constexpr int kMostDigits = 38;
constexpr int kMostStoredDigits = 40;  // Of a bare NUMBER, such as the result of 1/3.
constexpr int kIntDigits = 18;
constexpr std::string_view kBigInt = "NUMBER(19)";
constexpr int kFirstYear = -4711;
constexpr int kLastYear = 9999;
// A VARCHAR2 holds 4,000 bytes whatever its length says, and an index's key about 6,400.
constexpr std::int64_t kLongestText = 1000;
constexpr std::int64_t kLongestKey = 500;
constexpr std::int64_t kLongestRaw = 2000;
constexpr std::array<std::string_view, 7> kLarge{"CLOB",     "NCLOB", "BLOB",   "LONG",
                                                 "LONG RAW", "JSON",  "XMLTYPE"};

Type finite(Kind kind, std::string native) {
  return {.kind = kind, .holds_nan = false, .holds_infinity = false, .native = std::move(native)};
}

Type number(int precision, int scale) {
  Type type = finite(Kind::Decimal, scale == 0 ? fmt::format("NUMBER({})", precision)
                                               : fmt::format("NUMBER({},{})", precision, scale));
  type.scale = std::max(scale, 0);
  type.precision = std::max(precision - std::min(scale, 0), scale);
  return type.scale == 0 && type.precision <= kIntDigits
             ? Type{.kind = Kind::Int, .native = type.native}
             : type;
}

Type moment(Kind kind, int fraction, std::string native) {
  Type type = finite(kind, std::move(native));
  type.fraction = fraction;
  type.min_year = kFirstYear;
  type.max_year = kLastYear;
  return type;
}

std::optional<Type> parse_number(const std::string& name) {
  static const RE2 kFixed(R"((?:NUMBER|NUMERIC|DECIMAL)\((\d\d?|\*)(?:,(-?\d{1,3}))?\))");
  static const RE2 kFloating(R"(NUMBER|FLOAT(?:\(\d{1,3}\))?)");
  if (std::string digits, scale; RE2::FullMatch(name, kFixed, &digits, &scale)) {
    const int precision = digits == "*" ? kMostDigits : std::stoi(digits);
    if (precision > 0 && precision <= kMostDigits) {
      return number(precision, scale.empty() ? 0 : std::stoi(scale));
    }
  } else if (RE2::FullMatch(name, kFloating)) {
    Type type = finite(Kind::Decimal, name);
    type.precision = kMostStoredDigits;
    return type;
  } else if (name == "BINARY_FLOAT" || name == "BINARY_DOUBLE") {
    return Type{.kind = Kind::Float, .bits = name == "BINARY_FLOAT" ? 32 : 64, .native = name};
  }
  return name == "INTEGER" ? std::optional(number(kMostDigits, 0)) : std::nullopt;
}

std::optional<Type> parse_time(const std::string& name) {
  static const RE2 kTimestamp(R"(TIMESTAMP(?:\((\d)\))?( WITH(?: LOCAL)? TIME ZONE)?)");
  static const RE2 kInterval(
      R"(INTERVAL (?:YEAR(?:\(\d\))? TO MONTH|DAY(?:\(\d\))? TO SECOND(?:\(\d\))?))");
  if (std::string digits, zone; RE2::FullMatch(name, kTimestamp, &digits, &zone)) {
    const int fraction = digits.empty() ? 6 : std::stoi(digits);
    return moment(zone.empty() ? Kind::Timestamp : Kind::TimestampTz, fraction,
                  fmt::format("TIMESTAMP({}){}", fraction, zone));
  }
  if (RE2::FullMatch(name, kInterval)) {
    return Type{.length = 32, .holds_nul = false, .native = name};
  }
  return name == "DATE" ? std::optional(moment(Kind::Timestamp, 0, name)) : std::nullopt;
}

std::optional<Type> parse_string(const std::string& name) {
  static const RE2 kSized(R"((N?VARCHAR2|N?CHAR|RAW)\(([1-9]\d{0,4})(?: CHAR| BYTE)?\))");
  std::string base;
  if (std::int64_t length = 0; RE2::FullMatch(name, kSized, &base, &length)) {
    return Type{.kind = base == "RAW" ? Kind::Bytes : Kind::Text, .length = length, .native = name};
  }
  if (name == "ROWID" || name == "UROWID") {
    return Type{.length = kLongestText, .native = name};
  }
  if (name == "JSON" || name == "BOOLEAN") {
    return Type{.kind = name == "JSON" ? Kind::Json : Kind::Bool, .native = name};
  }
  if (std::ranges::count(kLarge, name) == 0) {
    return std::nullopt;
  }
  return Type{.kind = name == "BLOB" || name == "LONG RAW" ? Kind::Bytes : Kind::Text,
              .native = name};
}

std::string text_spelling(std::int64_t length, bool in_key) {
  const bool fits = length > 0 && length <= kLongestText;
  return fits || in_key ? fmt::format("VARCHAR2({} CHAR)", fits ? length : kLongestKey) : "CLOB";
}

std::string decimal_spelling(const Type& source) {
  const bool fixed = source.scale >= 0 && source.precision > 0 && source.precision <= kMostDigits &&
                     source.scale <= source.precision;
  return fixed ? number(source.precision, source.scale).native : "NUMBER";
}

std::string spelling_for(const Type& source, bool in_key) {
  switch (source.kind) {
    case Kind::Bool:
      return "NUMBER(1)";
    case Kind::Int:
      return source.bits <= 32 ? "NUMBER(10)" : std::string(kBigInt);
    case Kind::Float:
      return source.bits <= 32 ? "BINARY_FLOAT" : "BINARY_DOUBLE";
    case Kind::Decimal:
      return decimal_spelling(source);
    case Kind::Bytes:
      if (source.length > 0 && source.length <= kLongestRaw) {
        return fmt::format("RAW({})", source.length);
      }
      return in_key ? fmt::format("RAW({})", kLongestRaw) : "BLOB";
    case Kind::Date:
      return "DATE";
    case Kind::Timestamp:
    case Kind::TimestampTz:
      return fmt::format("TIMESTAMP({}){}", source.fraction,
                         source.kind == Kind::Timestamp ? "" : " WITH LOCAL TIME ZONE");
    case Kind::Time:
    case Kind::Uuid:
    case Kind::ObjectId:
      return text_spelling(36, in_key);
    default:
      return text_spelling(source.kind == Kind::Text ? source.length : 0, in_key);
  }
}

}  // namespace

std::optional<Type> parse_type(std::string_view spelling) {
  static const RE2 kNeedlessSpace(R"( *([(,]) *| +(\)))");
  std::string name = upper(spelling);
  RE2::GlobalReplace(&name, kNeedlessSpace, R"(\1\2)");
  for (const auto parse : {parse_number, parse_time, parse_string}) {
    if (std::optional<Type> type = parse(name)) {
      return type;
    }
  }
  return std::nullopt;
}

Type type_named(const std::string& spelling) {
  return parse_type(spelling).value_or(Type{.native = "?" + spelling});
}

std::string_view base_of(const Type& type) {
  return std::string_view(type.native).substr(0, type.native.find('('));
}

bool is_readable(const Type& type) {
  return !type.native.starts_with('?');
}

bool is_large(const Type& type) {
  return std::ranges::count(kLarge, type.native) > 0;
}

Type as_stored(Type type) {
  static const RE2 kWhole(R"(NUMBER\((\d+)\))");
  static const RE2 kFloat(R"(FLOAT\((\d+)\))");
  if (type.native == kBigInt) {
    return {.kind = Kind::Int, .native = type.native};
  }
  if (int bits = 0; RE2::FullMatch(type.native, kFloat, &bits)) {
    type.precision = static_cast<int>(std::ceil(bits * std::log10(2)));
  }
  // The driver is not known to send what follows one.
  type.holds_nul = type.kind != Kind::Text && type.kind != Kind::Json;
  if (int digits = 0; type.kind == Kind::Int && RE2::FullMatch(type.native, kWhole, &digits)) {
    type = finite(Kind::Decimal, type.native);
    type.precision = digits;
    type.scale = 0;
  }
  return type;
}

Type target_type(const Type& source, bool same_engine, bool in_key) {
  const std::string_view base = base_of(source);
  // These cannot be staged, or mean nothing in another database.
  const bool is_special = base.starts_with("LONG") || base.ends_with("ROWID") || base == "XMLTYPE";
  const std::optional<Type> same =
      same_engine && !is_special ? parse_type(source.native) : std::nullopt;
  const Type type = same ? *same : type_named(spelling_for(source, in_key));
  // Rowtide's own NUMBER(19) is a 64-bit integer, which not every 19 digits fit.
  return as_stored(type.native == kBigInt && source.kind == Kind::Decimal ? number(20, 0) : type);
}

}  // namespace rowtide::oracle
