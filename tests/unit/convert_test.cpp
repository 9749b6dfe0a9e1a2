#include "core/convert.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/unit/cells.h"

namespace rowtide {
namespace {

constexpr const char* kMisfit = "misfit";

std::string as(const Cell& cell, const Type& type) {
  Arena arena;
  Cell result = cell;
  if (convert(result, type, arena) == nullptr) {
    return shown(result);
  }
  EXPECT_EQ(shown(result), shown(cell)) << "a misfit must leave the cell alone";
  return kMisfit;
}

std::string as(const Cell& cell, Kind kind) {
  return as(cell, Type::of(kind));
}

TEST(Convert, NullAndAbsentAlwaysFit) {
  EXPECT_EQ(as(Cell(), Kind::Uuid), "null");
  EXPECT_EQ(as(Cell::absent(), Kind::Text), "absent ");
}

TEST(Convert, IntegersKeepToTheirBits) {
  const Type small{.kind = Kind::Int, .bits = 16};
  EXPECT_EQ(as(Cell::of_int(-32768), small), "int -32768");
  EXPECT_EQ(as(Cell::of_int(32768), small), kMisfit);
  EXPECT_EQ(as(text("32768"), small), kMisfit);
  EXPECT_EQ(as(decimal("-9223372036854775808.00"), Kind::Int), "int -9223372036854775808");
  EXPECT_EQ(as(decimal("9223372036854775808"), Kind::Int), kMisfit);
  EXPECT_EQ(as(Cell::of_float(4.75), Kind::Int), kMisfit);
  EXPECT_EQ(as(Cell::of_float(NAN), Kind::Int), kMisfit);
  EXPECT_EQ(as(text(""), Kind::Int), kMisfit);
}

TEST(Convert, NoNumberIsRoundedIntoAFloat) {
  EXPECT_EQ(as(Cell::of_int(9007199254740995), Kind::Float), kMisfit);
  EXPECT_EQ(as(Cell::of_int(1'000'000'000'000'000'000), Kind::Float), "float 1e+18");
  EXPECT_EQ(as(decimal("0.30000000000000004"), Kind::Float), "float 0.30000000000000004");
  EXPECT_EQ(as(decimal("0.10000000000000001"), Kind::Float), kMisfit);
  EXPECT_EQ(as(text("1e400"), Kind::Float), kMisfit);
  EXPECT_EQ(as(text("1e-400"), Kind::Float), kMisfit);
  const Type single{.kind = Kind::Float, .bits = 32};
  EXPECT_EQ(as(Cell::of_float(0.1), single), "float 0.1");
  EXPECT_EQ(as(Cell::of_float(3.4028235e38), single), "float 3.4028235e+38");
  EXPECT_EQ(as(Cell::of_float(16777217), single), kMisfit);
  EXPECT_EQ(as(Cell::of_float(1e39), single), kMisfit);
}

TEST(Convert, DecimalsAreSpelledWithoutAnExponent) {
  EXPECT_EQ(as(Cell::of_float(4e-20), Kind::Decimal), "decimal 0.00000000000000000004");
  EXPECT_EQ(as(Cell::of_float(-1e23), Kind::Decimal), "decimal -100000000000000000000000");
  EXPECT_EQ(as(text("2.50"), Kind::Decimal), "decimal 2.50");
  EXPECT_EQ(as(text("+007.5e1"), Kind::Decimal), "decimal 75");
  EXPECT_EQ(as(text("-.5"), Kind::Decimal), "decimal -0.5");
  EXPECT_EQ(as(text("1e999999999"), Kind::Decimal), kMisfit);
  EXPECT_EQ(as(text("1,5"), Kind::Decimal), kMisfit);
}

TEST(Convert, DecimalsFitWithoutRounding) {
  const Type money{.kind = Kind::Decimal, .precision = 5, .scale = 2};
  EXPECT_EQ(as(decimal("-999.9900"), money), "decimal -999.99");
  EXPECT_EQ(as(decimal("7.125"), money), kMisfit);
  EXPECT_EQ(as(Cell::of_int(1000), money), kMisfit);
  const Type three_digits{.kind = Kind::Decimal, .precision = 3};
  EXPECT_EQ(as(decimal("0.00012300"), three_digits), "decimal 0.00012300");
  EXPECT_EQ(as(decimal("1001"), three_digits), kMisfit);
}

TEST(Convert, SpecialValuesFitOnlyWhereTheyAreHeld) {
  EXPECT_EQ(as(Cell::of_float(-INFINITY), Kind::Decimal), "decimal -Infinity");
  EXPECT_EQ(as(decimal("NaN"), Kind::Float), "float NaN");
  EXPECT_EQ(as(decimal("NaN"), {.kind = Kind::Decimal, .holds_nan = false}), kMisfit);
  EXPECT_EQ(as(text("inf"), {.kind = Kind::Float, .holds_infinity = false}), kMisfit);
  EXPECT_EQ(as(moment("-infinity"), Kind::Date), "date -infinity");
  EXPECT_EQ(as(moment("infinity"), {.kind = Kind::Date, .holds_infinity = false}), kMisfit);
}

TEST(Convert, BooleansAreZeroAndOneAndTheirWords) {
  EXPECT_EQ(as(Cell::of_bool(true), Kind::Decimal), "decimal 1");
  EXPECT_EQ(as(Cell::of_int(0), Kind::Bool), "bool false");
  EXPECT_EQ(as(Cell::of_int(6), Kind::Bool), kMisfit);
  EXPECT_EQ(as(text("TRUE"), Kind::Bool), "bool true");
  EXPECT_EQ(as(text("maybe"), Kind::Bool), kMisfit);
}

TEST(Convert, TextLengthCountsCharacters) {
  EXPECT_EQ(as(text("東京"), {.length = 2}), "text 東京");
  EXPECT_EQ(as(text("abc"), {.length = 2}), kMisfit);
  EXPECT_EQ(as(text({"m\0n", 3}), {.holds_nul = false}), kMisfit);
}

TEST(Convert, OnlyFractionsOfASecondAreCut) {
  const Type milliseconds{
      .kind = Kind::TimestampTz, .fraction = 3, .min_year = 1, .max_year = 9999};
  EXPECT_EQ(as(moment("1969-12-31 23:59:59.999999"), milliseconds),
            "timestamptz 1969-12-31T23:59:59.999Z");
  EXPECT_EQ(as(moment("2021-12-24"), milliseconds), "timestamptz 2021-12-24T00:00:00Z");
  EXPECT_EQ(as(moment("12000-06-01"), milliseconds), kMisfit);
  EXPECT_EQ(as(moment("0044-03-15 BC"), milliseconds), kMisfit);
  EXPECT_EQ(as(moment("2021-12-24 00:00:01"), Kind::Date), kMisfit);
  EXPECT_EQ(as(text("1960-12-24 00:00"), Kind::Date), "date 1960-12-24");
  EXPECT_EQ(as(text("08:00:00.75"), {.kind = Kind::Time, .fraction = 0}), "time 08:00:00");
}

TEST(Convert, AnyAppliesItsLimitsToTheCellsOwnKind) {
  const Type any{.kind = Kind::Any, .fraction = 0, .holds_nul = false};
  EXPECT_EQ(as(moment("2021-12-24 01:02:03.4"), any), "timestamp 2021-12-24T01:02:03");
  EXPECT_EQ(as(Cell::of_int(7), any), "int 7");
  EXPECT_EQ(as(text({"\0", 1}), any), kMisfit);
}

TEST(Convert, IdentifiersComeFromHexOrBytes) {
  EXPECT_EQ(as(text(kUuidText), Kind::Uuid), "uuid " + std::string(kUuidText));
  EXPECT_EQ(as(Cell::of_bytes(Kind::Bytes, kUuidBytes), Kind::Uuid),
            as(text(kUuidText), Kind::Uuid));
  EXPECT_EQ(as(text(kUuidText.substr(1)), Kind::Uuid), kMisfit);
  EXPECT_EQ(as(text("507F1F77bcf86cd799439011"), Kind::ObjectId),
            "objectid 507f1f77bcf86cd799439011");
  EXPECT_EQ(as(text("\\x00ff"), Kind::Bytes), "bytes \\x00ff");
  EXPECT_EQ(as(text("QUJD"), Kind::Bytes), "bytes \\x51554a44");
}

TEST(Convert, TextBecomesJsonOnlyIfItIsJson) {
  for (const char* valid : {"7", " null ", "\"a\"", "[]", "{}", R"({"a": [1e999, -0.5, {}]})"}) {
    EXPECT_EQ(as(text(valid), Kind::Json), std::string("json ") + valid);
  }
  for (const char* invalid :
       {"",      " ",   "n/a",     "1,2",    "1 2",      "1]",      "1],[2",    "][",
        "[1,]",  "[1",  "{",       "{]",     "[}",       "{\"a\"}", "{\"a\":}", "{\"a\":1,}",
        "{a:1}", "01",  "1.",      ".5",     "+1",       "-",       "1e",       "truex",
        "nul",   "\"a", R"("\q")", "\"\n\"", "{} {}",    "[1]]",    "[[1]",     "1,",
        ",",     ":",   "[1:2]",   "NaN",    "{\"a\":1]"}) {
    EXPECT_EQ(as(text(invalid), Kind::Json), kMisfit) << invalid;
  }
}

TEST(Convert, JsonNestsAThousandDeep) {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_NE(as(text(nested(1000)), Kind::Json), kMisfit);
  EXPECT_EQ(as(text(nested(1001)), Kind::Json), kMisfit);
  EXPECT_EQ(as(text(nested(1'000'000)), Kind::Json), kMisfit);
}

TEST(Convert, OtherKindsBecomeTheirJsonValue) {
  EXPECT_EQ(as(decimal("2.50"), Kind::Json), "json 2.50");
  EXPECT_EQ(as(Cell::of_float(NAN), Kind::Json), R"(json "NaN")");
  EXPECT_EQ(as(Cell::of_bytes(Kind::Bytes, "A"), Kind::Json), R"(json "\\x41")");
  std::string out;
  append_json(out, text("say \"hi\"\\\n\x01é"));
  EXPECT_EQ(out, R"("say \"hi\"\\\n\u0001é")");
}

TEST(Convert, FindsNulInJsonButNotBehindAnEscapedBackslash) {
  const Type jsonb{.kind = Kind::Json, .holds_nul = false};
  EXPECT_EQ(as(json(R"("\\\u0000")"), jsonb), kMisfit);
  EXPECT_NE(as(json(R"("\\u0000")"), jsonb), kMisfit);
}

TEST(Order, ComparesNumbersOfAnyKindExactly) {
  const std::vector<Cell> rising{Cell(),
                                 decimal("-Infinity"),
                                 Cell::of_int(-10),
                                 decimal("-9.5"),
                                 Cell::of_float(0),
                                 decimal("0.05"),
                                 Cell::of_float(0.1),
                                 Cell::of_float(9007199254740992),
                                 Cell::of_int(9007199254740993),
                                 Cell::of_float(INFINITY),
                                 decimal("NaN")};
  for (std::size_t i = 0; i < rising.size(); ++i) {
    for (std::size_t j = 0; j < rising.size(); ++j) {
      EXPECT_EQ(order(rising[i], rising[j]) <=> 0, i <=> j) << i << " " << j;
    }
  }
  EXPECT_EQ(order(decimal("7.00"), Cell::of_int(7)), 0);
}

TEST(Order, ComparesDatesWithTimestampsAndBytesUnsigned) {
  EXPECT_EQ(order(moment("2021-12-24"), moment("2021-12-24 00:00Z")), 0);
  EXPECT_LT(order(moment("2021-12-24"), moment("2021-12-24 00:00:00.000000001")), 0);
  EXPECT_GT(order(Cell::of_integer(Kind::Date, Cell::kInfinity), moment("9999-01-01 00:00")), 0);
  EXPECT_LT(order(text("z"), text("é")), 0);
}

TEST(ParseValue, RefusesWhatIsNoSuchValue) {
  EXPECT_FALSE(parse_value("soon", Kind::Timestamp));
  EXPECT_FALSE(parse_value("\xff", Kind::Text));
  EXPECT_EQ(shown(parse_value("\\x01", Kind::Native)->cell()), "native \\x01");
}

}  // namespace
}  // namespace rowtide
