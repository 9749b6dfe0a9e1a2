#include "connectors/mongodb/decimal.h"

#include <bson/bson.h>

#include <array>
#include <charconv>

#include "core/error.h"

namespace rowtide::mongodb {
namespace {

constexpr int kExponentBias = 6176;
constexpr int kExponentShift = 49;
constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
constexpr std::size_t kDigitsInWord = 19;

// libbson takes ten times as long over the short plain numbers that nearly all values are.
bool read_short(std::string_view text, bson_decimal128_t& value) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  if (text.size() > kDigitsInWord) {
    return false;
  }
  std::uint64_t coefficient = 0;
  std::size_t scale = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] >= '0' && text[i] <= '9') {
      coefficient = coefficient * 10 + static_cast<std::uint64_t>(text[i] - '0');
    } else if (text[i] == '.') {
      scale = text.size() - i - 1;
    } else {
      return false;
    }
  }
  value.low = coefficient;
  value.high = (negative ? kSignBit : 0) | (kExponentBias - scale) << kExponentShift;
  return true;
}

// Leaves libbson no more digits than fit, so that it has nothing to round.
bool read_long(std::string_view text, int wanted_exponent, bson_decimal128_t& value) {
  if (text == "NaN" || text.ends_with("Infinity")) {
    return bson_decimal128_from_string(std::string(text).c_str(), &value);
  }
  std::int64_t exponent = 0;
  if (const std::size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    int written = 0;
    const std::string_view power = text.substr(mark + (text[mark + 1] == '+' ? 2 : 1));
    if (std::from_chars(power.begin(), power.end(), written).ec != std::errc()) {
      return false;
    }
    exponent = written;
    text = text.substr(0, mark);
  }
  if (const std::size_t point = text.find('.'); point != std::string_view::npos) {
    exponent -= static_cast<std::int64_t>(text.size() - point - 1);
  }
  std::string digits(text.substr(std::min(text.find_first_not_of("-0."), text.size())));
  std::erase(digits, '.');
  while (digits.ends_with('0') && (digits.size() > kDecimalDigits || exponent < -kExponentBias ||
                                   (wanted_exponent > 0 && exponent < wanted_exponent))) {
    digits.pop_back();
    ++exponent;
  }
  if (digits.empty()) {
    digits = "0";
    exponent = wanted_exponent > 0 ? wanted_exponent : exponent;
  }
  const std::string compact =
      (text.starts_with('-') ? "-" : "") + digits + "E" + std::to_string(exponent);
  return digits.size() <= kDecimalDigits && exponent >= -kExponentBias &&
         exponent <= kExponentBias && bson_decimal128_from_string(compact.c_str(), &value);
}

}  // namespace

Tag put_decimal(Buffer& out, std::string_view text, int exponent) {
  bson_decimal128_t value{};
  if (!(exponent == 0 && read_short(text, value)) && !read_long(text, exponent, value)) {
    throw Error(ErrorKind::BadRow, "a number does not fit the 34 digits of MongoDB's decimal",
                "Store that column as text, with `types: {COLUMN: string}`.");
  }
  out.put(value.low);
  out.put(value.high);
  return Tag::Decimal;
}

int append_decimal(std::string& out, const Element& decimal) {
  const auto value = decimal.as<bson_decimal128_t>();
  std::array<char, BSON_DECIMAL128_STRING> buffer{};
  bson_decimal128_to_string(&value, buffer.data());
  std::string_view text = buffer.data();
  const std::size_t mark = text.find('E');
  if (mark == std::string_view::npos) {
    out += text;
    return 0;
  }
  const int exponent = static_cast<int>((value.high & ~kSignBit) >> kExponentShift) - kExponentBias;
  std::string digits(text.substr(0, mark));
  out += text.starts_with('-') ? "-" : "";
  std::erase_if(digits, [](char c) { return c == '-' || c == '.'; });
  if (exponent >= 0) {
    out.append(digits).append(digits == "0" ? 0 : static_cast<std::size_t>(exponent), '0');
  } else {
    // A negative exponent is only printed for numbers below 0.000001.
    const auto scale = std::max(static_cast<std::size_t>(-exponent), digits.size());
    out.append("0.").append(scale - digits.size(), '0').append(digits);
  }
  return exponent;
}

}  // namespace rowtide::mongodb
