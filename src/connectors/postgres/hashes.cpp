#include "connectors/postgres/hashes.h"

#include <fmt/core.h>

#include "core/text.h"

namespace rowtide::postgres {
namespace {

constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

// The hash functions of these kinds drop something: a numeric's sign and scale, half the bits of a
// time. Their binary forms are hashed instead. Null for the other kinds.
const char* send_function(Kind kind) {
  switch (kind) {
    case Kind::Decimal:
      return "numeric_send";
    case Kind::Date:
      return "date_send";
    case Kind::Time:
      return "time_send";
    case Kind::Timestamp:
      return "timestamp_send";
    case Kind::TimestampTz:
      return "timestamptz_send";
    case Kind::Bytes:
      return "";
    default:
      return nullptr;
  }
}

std::string hash_of(const Hashed& value, std::size_t place) {
  const std::string& x = value.expression;
  const std::uint64_t seed = (place * kGoldenRatio) >> 1;
  switch (value.kind) {
    case Kind::Bool:
      return fmt::format("hashint4extended({}, {}::bool::int)", place, x);
    case Kind::Int:  // As the seed, of which all 64 bits count.
      return fmt::format("hashint4extended({}, {})", place, x);
    case Kind::Float:
      return fmt::format("hashfloat8extended({}, {})", x, seed);
    case Kind::Uuid:
      return fmt::format("uuid_hash_extended({}, {})", x, seed);
    default:
      return fmt::format("hashtextextended({}::text COLLATE \"C\", {})", x, seed);
  }
}

}  // namespace

std::string hash_expression(const std::vector<Hashed>& values) {
  std::vector<std::string> terms;
  std::vector<std::string> binary_forms;
  for (const Hashed& value : values) {
    if (const char* function = send_function(value.kind)) {
      binary_forms.push_back(fmt::format("{}({})", function, value.expression));
    } else {
      terms.push_back(fmt::format("coalesce({}, 0)", hash_of(value, terms.size() + 1)));
    }
  }
  if (!binary_forms.empty()) {
    terms.push_back(fmt::format("hash_array_extended(ARRAY[{}], 1)", join(binary_forms, ", ")));
  }
  if (values.size() == 1 && binary_forms.empty()) {
    return terms.front();
  }
  // Mixed once more, or a sum over rows would not notice two of them trading values.
  return fmt::format("hashint4extended(0, {})", terms.empty() ? "0" : join(terms, " # "));
}

std::uint64_t parse_hash_sum(std::string_view digits) {
  const bool negative = digits.starts_with('-');
  std::uint64_t sum = 0;
  for (const char digit : digits.substr(negative ? 1 : 0)) {
    sum = sum * 10 + static_cast<std::uint64_t>(digit - '0');
  }
  return negative ? 0 - sum : sum;
}

}  // namespace rowtide::postgres
