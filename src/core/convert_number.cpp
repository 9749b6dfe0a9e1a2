#include "core/convert_number.h"

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>

#include "core/convert.h"
#include "core/digits.h"
#include "core/text.h"

namespace rowtide {
namespace {

// Beyond every database's numbers; it keeps a short text such as 1e999999999 from filling memory.
constexpr std::int64_t kLargestExponent = 200'000;
constexpr std::int64_t kLargestExactInteger = std::int64_t{1} << 53U;

constexpr const char* kNoNumber = "it is not a number";
constexpr const char* kNoNan = "the column cannot hold NaN";
constexpr const char* kNoInfinity = "the column cannot hold infinity";

std::optional<bool> parse_truth(std::string_view text) {
  for (const std::string_view word : {"true", "t", "yes", "y", "on"}) {
    if (equal_ignoring_case(text, word)) {
      return true;
    }
  }
  for (const std::string_view word : {"false", "f", "no", "n", "off"}) {
    if (equal_ignoring_case(text, word)) {
      return false;
    }
  }
  return std::nullopt;
}

std::optional<double> parse_special(std::string_view text) {
  if (equal_ignoring_case(text, "nan")) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative || text.starts_with('+') ? 1 : 0);
  if (equal_ignoring_case(text, "infinity") || equal_ignoring_case(text, "inf")) {
    return (negative ? -1 : 1) * std::numeric_limits<double>::infinity();
  }
  return std::nullopt;
}

double parse_double(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  double value = 0;
  fast_float::from_chars(text.begin(), text.end(), value);
  return value;
}

// For what has no digits: NaN, the infinities, and words.
const char* convert_word(Cell& cell, Kind kind, Arena& arena) {
  if (kind == Kind::Bool) {
    const std::optional<bool> truth = cell.has_bytes() ? parse_truth(cell.bytes()) : std::nullopt;
    cell = Cell::of_bool(truth.value_or(false));
    return truth ? nullptr : "it is neither true nor false";
  }
  const std::optional<double> special = cell.has_bytes() ? parse_special(cell.bytes()) : cell.real;
  if (!special || kind == Kind::Int) {
    return special ? "it is not a finite number" : kNoNumber;
  }
  cell = Cell::of_float(*special);
  if (kind == Kind::Decimal) {
    cell = Cell::of_bytes(kind, arena.copy(to_text(cell)));
  }
  return nullptr;
}

const char* to_whole(Cell& cell, const Digits& digits, Kind kind) {
  const std::optional<std::int64_t> whole = to_integer(digits);
  if (kind == Kind::Bool && whole != 0 && whole != 1) {
    return "it is neither 0 nor 1";
  }
  if (!whole) {
    return digits.exponent < 0 ? "it is not a whole number" : "it is out of the column's range";
  }
  cell = Cell::of_integer(kind, *whole);
  return nullptr;
}

const char* to_float(Cell& cell, const Digits& digits) {
  cell = Cell::of_float(cell.has_bytes() ? parse_double(cell.bytes())
                                         : static_cast<double>(cell.integer));
  // Any fifteen digits survive the trip through a double of ordinary size.
  if (digits.count() <= std::numeric_limits<double>::digits10 && std::abs(digits.exponent) < 250) {
    return nullptr;
  }
  NumberBuffer buffer;
  const std::optional<Digits> kept = digits_of(cell, buffer);
  return kept && compare(*kept, digits) == 0 ? nullptr : "a floating-point number would round it";
}

// True for text that is a Decimal as it stands, so that its trailing zeros are kept.
bool is_plain(std::string_view text) {
  text.remove_prefix(text.starts_with('-') ? 1 : 0);
  const std::size_t whole_digits = std::min(text.find('.'), text.size());
  return whole_digits > 0 && (text.front() != '0' || whole_digits == 1) && !text.ends_with('.') &&
         text.find_first_of("+eE") == std::string_view::npos;
}

const char* to_decimal(Cell& cell, const Digits& digits, Arena& arena) {
  if (cell.has_bytes() && is_plain(cell.bytes())) {
    cell = Cell::of_bytes(Kind::Decimal, cell.bytes());
    return nullptr;
  }
  if (std::abs(digits.exponent) > kLargestExponent) {
    return "its exponent is beyond 200,000";
  }
  thread_local std::string text;
  text.clear();
  append_plain(text, digits);
  cell = Cell::of_bytes(Kind::Decimal, arena.copy(text));
  return nullptr;
}

bool fits_32_bits(double value) {
  if (std::abs(value) >= 0x1.ffffffp127) {  // It would round to infinity.
    return false;
  }
  NumberBuffer buffer;
  const char* end = std::to_chars(buffer.begin(), buffer.end(), static_cast<float>(value),
                                  std::chars_format::scientific)
                        .ptr;
  return parse_double({buffer.data(), end}) == value;
}

const char* fit_special(bool is_nan, const Type& type) {
  if (is_nan) {
    return type.holds_nan ? nullptr : kNoNan;
  }
  return type.holds_infinity ? nullptr : kNoInfinity;
}

void drop_zeros_beyond(Cell& cell, int scale) {
  const std::size_t point = cell.bytes().find('.');
  if (point != std::string_view::npos) {
    const std::size_t longest = scale > 0 ? point + 1 + static_cast<std::size_t>(scale) : point;
    cell.size = static_cast<std::uint32_t>(std::min<std::size_t>(cell.size, longest));
  }
}

}  // namespace

const char* convert_number(Cell& cell, Kind kind, Arena& arena) {
  if (cell.kind == Kind::Int && kind == Kind::Float && cell.integer >= -kLargestExactInteger &&
      cell.integer <= kLargestExactInteger) {
    cell = Cell::of_float(static_cast<double>(cell.integer));
    return nullptr;
  }
  NumberBuffer buffer;
  const std::optional<Digits> digits = digits_of(cell, buffer);
  if (!digits) {
    return convert_word(cell, kind, arena);
  }
  if (kind == Kind::Float) {
    return to_float(cell, *digits);
  }
  return kind == Kind::Decimal ? to_decimal(cell, *digits, arena) : to_whole(cell, *digits, kind);
}

const char* fit_float(const Cell& cell, const Type& type) {
  if (!std::isfinite(cell.real)) {
    return fit_special(std::isnan(cell.real), type);
  }
  return type.bits > 32 || fits_32_bits(cell.real) ? nullptr : "a 32-bit float would round it";
}

const char* fit_decimal(Cell& cell, const Type& type) {
  const std::string_view text = cell.bytes();
  if (text.ends_with('N') || text.ends_with('y')) {
    return fit_special(text.ends_with('N'), type);
  }
  const bool floating = type.scale == Type::kFloatingScale;
  if (floating && (type.precision == 0 || std::ssize(text) <= type.precision)) {
    return nullptr;
  }
  const std::optional<Digits> digits = parse_digits(text);
  if (!digits) {
    return kNoNumber;
  }
  if (floating) {
    return digits->count() <= type.precision ? nullptr : "it has more digits than the column holds";
  }
  if (!digits->is_zero() && digits->exponent < -type.scale) {
    return "it has more digits after the point than the column holds";
  }
  if (!digits->is_zero() && type.precision != 0 &&
      digits->magnitude() > type.precision - type.scale) {
    return "it has more digits before the point than the column holds";
  }
  drop_zeros_beyond(cell, type.scale);
  return nullptr;
}

}  // namespace rowtide
