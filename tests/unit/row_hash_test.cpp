#include "core/row_hash.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>

#include "tests/unit/cells.h"

namespace rowtide {
namespace {

std::string hash_of(const std::vector<Cell>& row) {
  const Hash128 hash = hash_cells(row);
  return fmt::format("{:016x}{:016x}", hash.high, hash.low);
}

bool alike(const Cell& a, const Cell& b) {
  EXPECT_EQ(same_value(a, b), hash_of({a}) == hash_of({b})) << shown(a) << " and " << shown(b);
  return same_value(a, b);
}

// Pipelines' stored state holds such hashes: a change here would deliver rows twice.
TEST(RowHash, NeverChanges) {
  const std::string long_text(5000, 'x');
  EXPECT_EQ(hash_of({Cell::of_int(7)}), "a5f188295131257f75df02020e4b0771");
  EXPECT_EQ(hash_of({Cell(), text("é"), Cell::of_bool(true), Cell::of_float(0.1)}),
            "44bc05f3909ba43808661012ce6b7b83");
  EXPECT_EQ(hash_of({decimal("-2.50"), moment("2021-12-24 13:20:54.825Z")}),
            "4ec9fe76396f0f74f7db4820e6628026");
  EXPECT_EQ(hash_of({json(R"({"a": [1.5, null, "x"], "b": {}})"), text(long_text)}),
            "ffcc89e5057e371f1ebd662acccf5376");
  EXPECT_EQ(hash_of(std::vector(300, moment("2021-12-24"))), "7f056a21f1605e0d9a770360eb2eb4fd");
}

TEST(RowHash, IgnoresHowANumberIsSpelled) {
  EXPECT_TRUE(alike(decimal("7.00"), Cell::of_int(7)));
  EXPECT_TRUE(alike(decimal("0.50"), decimal("0.5")));
  EXPECT_TRUE(alike(decimal("-0.0"), decimal("0")));
  EXPECT_TRUE(alike(Cell::of_float(-0.0), Cell::of_float(0)));
  EXPECT_TRUE(alike(Cell::of_float(NAN), Cell::of_float(-NAN)));
  EXPECT_FALSE(alike(decimal("70"), decimal("7.0")));
  EXPECT_FALSE(alike(decimal("0.5"), decimal("0.05")));
  EXPECT_FALSE(alike(decimal("NaN"), decimal("Infinity")));
  EXPECT_FALSE(alike(text("7"), Cell::of_int(7)));
}

TEST(RowHash, IgnoresHowJsonIsSpelled) {
  EXPECT_TRUE(
      alike(json(R"({"a":1,"b":["é",100]})"), json(R"( {"b": ["\u00e9", 1e2], "a": 1.0})")));
  EXPECT_TRUE(alike(json(R"({"a":1,"\u0061":2})"), json(R"({"a":2})")));
  EXPECT_TRUE(alike(json("true "), json(" true")));
}

TEST(RowHash, TellsJsonValuesApart) {
  const std::vector<const char*> values{"9007199254740995",
                                        "9007199254740996",
                                        "1",
                                        "-1",
                                        "\"1\"",
                                        "[1]",
                                        "[[1]]",
                                        "[1,2]",
                                        "[2,1]",
                                        "[[1],2]",
                                        "[[1,2]]",
                                        "[]",
                                        "{}",
                                        "null",
                                        "\"null\"",
                                        R"({"a":1,"b":2})",
                                        R"({"a":2,"b":1})",
                                        R"({"a":{"b":2}})",
                                        R"("\ud800")",
                                        R"("\ud801")"};
  for (const char* a : values) {
    for (const char* b : values) {
      EXPECT_EQ(alike(json(a), json(b)), a == b) << a << " and " << b;
    }
  }
}

TEST(RowHash, KeepsCellsApart) {
  EXPECT_NE(hash_of({text("ab"), text("c")}), hash_of({text("a"), text("bc")}));
  EXPECT_NE(hash_of({Cell(), text("")}), hash_of({text(""), Cell()}));
  EXPECT_FALSE(alike(Cell(), Cell::absent()));
  EXPECT_FALSE(alike(moment("2021-12-24 00:00:00.1"), moment("2021-12-24 00:00:00.2")));
  std::vector wide(500, Cell::of_int(1));
  const std::string before = hash_of(wide);
  wide.front() = Cell::of_int(2);
  EXPECT_NE(hash_of(wide), before);
}

TEST(RowHash, OfChosenCellsEqualsThatOfThoseCellsAlone) {
  const std::vector row{text("a"), Cell::of_int(1), text("b")};
  EXPECT_EQ(hash_cells(row, std::vector<std::size_t>{2, 0}),
            hash_cells(std::vector{row[2], row[0]}));
}

}  // namespace
}  // namespace rowtide
