#include "core/digits.h"

#include <algorithm>
#include <charconv>

namespace rowtide {
namespace {

constexpr std::size_t kMostExponentDigits = 15;

bool take_minus(std::string_view& text) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative || text.starts_with('+') ? 1 : 0);
  return negative;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') {
    ++count;
  }
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

std::optional<std::int64_t> parse_exponent(std::string_view text) {
  if (!text.starts_with('e') && !text.starts_with('E')) {
    return std::nullopt;
  }
  text.remove_prefix(1);
  const bool negative = take_minus(text);
  const std::string_view digits = take_digits(text);
  if (digits.empty() || digits.size() > kMostExponentDigits || !text.empty()) {
    return std::nullopt;
  }
  std::int64_t exponent = 0;
  std::from_chars(digits.begin(), digits.end(), exponent);
  return negative ? -exponent : exponent;
}

void drop_leading_zeros(std::string_view& digits) {
  while (digits.starts_with('0')) {
    digits.remove_prefix(1);
  }
}

void drop_trailing_zeros(std::string_view& digits, std::int64_t& exponent) {
  while (digits.ends_with('0')) {
    digits.remove_suffix(1);
    ++exponent;
  }
}

int sign_of(const Digits& digits) {
  if (digits.is_zero()) {
    return 0;
  }
  return digits.negative ? -1 : 1;
}

int compare_sizes(const Digits& a, const Digits& b) {
  if (a.magnitude() != b.magnitude()) {
    return a.magnitude() < b.magnitude() ? -1 : 1;
  }
  const auto shared = static_cast<std::size_t>(std::min(a.count(), b.count()));
  for (std::size_t i = 0; i < shared; ++i) {
    if (a.at(i) != b.at(i)) {
      return a.at(i) - b.at(i);
    }
  }
  return static_cast<int>(std::clamp<std::int64_t>(a.count() - b.count(), -1, 1));
}

}  // namespace

std::optional<Digits> parse_digits(std::string_view text) {
  Digits digits;
  digits.negative = take_minus(text);
  digits.head = take_digits(text);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    digits.tail = take_digits(text);
  }
  const std::optional<std::int64_t> exponent = text.empty() ? 0 : parse_exponent(text);
  if (digits.count() == 0 || !exponent) {
    return std::nullopt;
  }
  digits.exponent = *exponent - static_cast<std::int64_t>(digits.tail.size());
  drop_leading_zeros(digits.head);
  drop_trailing_zeros(digits.tail, digits.exponent);
  if (digits.head.empty()) {
    drop_leading_zeros(digits.tail);
  }
  if (digits.tail.empty()) {
    drop_trailing_zeros(digits.head, digits.exponent);
  }
  return digits.is_zero() ? Digits() : digits;
}

std::optional<Digits> digits_of(const Cell& cell, NumberBuffer& buffer) {
  if (cell.has_bytes()) {
    return parse_digits(cell.bytes());
  }
  const std::to_chars_result written =
      cell.kind == Kind::Float
          ? std::to_chars(buffer.begin(), buffer.end(), cell.real, std::chars_format::scientific)
          : std::to_chars(buffer.begin(), buffer.end(), cell.integer);
  return parse_digits({buffer.data(), written.ptr});
}

int compare(const Digits& a, const Digits& b) {
  const int sign = sign_of(a);
  return sign == sign_of(b) ? sign * compare_sizes(a, b) : sign - sign_of(b);
}

std::optional<std::int64_t> to_integer(const Digits& digits) {
  if (digits.exponent < 0 || digits.magnitude() > 19) {
    return std::nullopt;
  }
  std::uint64_t size = 0;  // Nineteen digits always fit.
  for (std::int64_t i = 0; i < digits.magnitude(); ++i) {
    const char digit = i < digits.count() ? digits.at(static_cast<std::size_t>(i)) : '0';
    size = size * 10 + static_cast<std::uint64_t>(digit - '0');
  }
  if (size > (std::uint64_t{1} << 63U) - (digits.negative ? 0 : 1)) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(digits.negative ? 0 - size : size);
}

void append_plain(std::string& out, const Digits& digits) {
  if (digits.negative) {
    out += '-';
  }
  if (digits.magnitude() <= 0) {
    out.append(static_cast<std::size_t>(1 - digits.magnitude()), '0');
  }
  out += digits.head;
  out += digits.tail;
  if (digits.exponent >= 0) {
    out.append(static_cast<std::size_t>(digits.exponent), '0');
  } else {
    out.insert(out.size() - static_cast<std::size_t>(-digits.exponent), 1, '.');
  }
}

}  // namespace rowtide
