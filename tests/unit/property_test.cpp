#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/error.h"
#include "core/json_text.h"
#include "core/row_hash.h"
#include "core/url.h"
#include "tests/unit/cells.h"

namespace rowtide {
namespace {

// Tries the property on the same 2,000 inputs in every run, and shrinks one that fails.
void expect_always(bool (*property)(std::int64_t, const std::string&)) {
  const rc::detail::TestParams parameters{.seed = 1, .maxSuccess = 2000};
  rc::detail::TestListenerAdapter silent;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters, silent);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

// Maps each byte to one of `pieces`, to reach inputs that random bytes would not.
std::string spelled_with(const std::string& bytes, const std::vector<std::string>& pieces) {
  std::string result;
  for (const unsigned char byte : bytes) {
    result += pieces[byte % pieces.size()];
  }
  return result;
}

bool reads_back(const Cell& cell) {
  const std::optional<Value> value = parse_value(to_text(cell), cell.kind);
  return value && same_value(value->cell(), cell);
}

TEST(Property, EveryValueIsReadBackFromItsText) {
  expect_always([](std::int64_t bits, const std::string& bytes) {
    const auto nanos = static_cast<std::uint32_t>(bits) % 1'000'000'000;
    return reads_back(Cell::of_int(bits)) &&
           reads_back(Cell::of_float(std::bit_cast<double>(bits))) &&
           reads_back(Cell::of_float(static_cast<double>(bits))) &&
           reads_back(Cell::of_integer(Kind::Date, bits % 3'000'000'000)) &&
           reads_back(Cell::of_integer(Kind::TimestampTz, bits % 10'000'000'000'000, nanos)) &&
           reads_back(Cell::of_bytes(Kind::Bytes, bytes));
  });
}

TEST(Property, AConversionThatSucceedsCanBeUndone) {
  expect_always([](std::int64_t bits, const std::string&) {
    Arena arena;
    for (const Cell& original : {Cell::of_int(bits), Cell::of_float(std::bit_cast<double>(bits))}) {
      for (const Kind kind : {Kind::Int, Kind::Float, Kind::Decimal, Kind::Text}) {
        Cell cell = original;
        if (convert(cell, Type::of(kind), arena) == nullptr &&
            (convert(cell, Type::of(original.kind), arena) != nullptr ||
             !same_value(cell, original))) {
          return false;
        }
      }
    }
    return true;
  });
}

TEST(Property, DatesAgreeWithTheStandardLibrary) {
  expect_always([](std::int64_t bits, const std::string&) {
    const std::int64_t days = bits % 10'000'000;
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
    const std::string written = to_text(Cell::of_integer(Kind::Date, days));
    const std::size_t day_at = written.size() - 2;
    return std::stoi(written) == static_cast<int>(date.year()) &&
           std::stoul(written.substr(day_at - 3)) == static_cast<unsigned>(date.month()) &&
           std::stoul(written.substr(day_at)) == static_cast<unsigned>(date.day());
  });
}

TEST(Property, JsonIsWhatAnotherParserAcceptsAndHashesAsItsRewriting) {
  expect_always([](std::int64_t, const std::string& bytes) {
    const std::string pieces =
        spelled_with(bytes, {"[", "]", "{", "}", ",", ":", "\"a\":", "\"\\u0061\"", "1", "0", "-",
                             ".5", " ", "null", "\"", "[]", "{\"b\":2,\"a\":1}"});
    for (std::size_t size = 0; size < std::min<std::size_t>(pieces.size(), 24); ++size) {
      const std::string candidate = pieces.substr(0, size);
      const std::optional<Hash128> hash = hash_json(candidate);
      const auto parsed = nlohmann::json::parse(candidate, nullptr, false);
      if (hash != (parsed.is_discarded() ? std::nullopt : hash_json(parsed.dump(1))) ||
          hash.has_value() == parsed.is_discarded()) {
        return false;
      }
    }
    return true;
  });
}

TEST(Property, APasswordIsReadWholeOrRefusedAndNeverShown) {
  expect_always([](std::int64_t, const std::string& bytes) {
    // Secrets stay registered, so none may be plain punctuation that other tests use.
    const std::string password = spelled_with(bytes.substr(0, 6), {"Zq", "77", "@", "/", "?", "#",
                                                                   ":", "=", "&", ",", "["}) +
                                 "Zq";
    try {
      const Url url("postgres://app:" + password + "@db/shop");
      return url.safe_text() == "postgres://app@db/shop" &&
             url.text() == "postgres://app:" + percent_encode(password) + "@db/shop";
    } catch (const Error& error) {
      const std::string said = error.what() + error.hint();
      return said.find("Zq") == std::string::npos && said.find("77") == std::string::npos;
    }
  });
}

}  // namespace
}  // namespace rowtide
