#include "core/type.h"

#include <gtest/gtest.h>

namespace rowtide {
namespace {

Type numeric(int precision, int scale) {
  return {.kind = Kind::Decimal, .precision = precision, .scale = scale};
}

const Type kInt32{.kind = Kind::Int, .bits = 32};

TEST(Covers, ComparesDigitsOnEachSideOfThePoint) {
  EXPECT_TRUE(covers(numeric(12, 4), numeric(10, 2)));
  EXPECT_FALSE(covers(numeric(12, 5), numeric(10, 2)));
  EXPECT_FALSE(covers(numeric(12, 1), numeric(10, 2)));
  EXPECT_TRUE(covers(numeric(34, Type::kFloatingScale), numeric(34, 2)));
  EXPECT_FALSE(covers(numeric(34, Type::kFloatingScale), Type::of(Kind::Decimal)));
  EXPECT_FALSE(covers(numeric(60, 20), numeric(5, Type::kFloatingScale)));
}

TEST(Covers, ADefaultLimitIsTheWidest) {
  EXPECT_FALSE(covers({.holds_nul = false}, Type()));
  EXPECT_FALSE(covers({.length = 9}, Type()));
  EXPECT_FALSE(covers({.kind = Kind::Date, .max_year = 9999}, Type::of(Kind::Date)));
  EXPECT_FALSE(covers({.kind = Kind::Float, .holds_nan = false}, Type::of(Kind::Float)));
  EXPECT_TRUE(covers({.kind = Kind::Int, .holds_nul = false, .native = "x"}, kInt32));
}

TEST(Covers, AnyTakesEveryKindWithinItsLimits) {
  const Type milliseconds{.kind = Kind::Any, .fraction = 3};
  EXPECT_TRUE(covers(Type::of(Kind::Any), Type::of(Kind::Timestamp)));
  EXPECT_TRUE(covers(milliseconds, kInt32));
  EXPECT_FALSE(covers(milliseconds, Type::of(Kind::Timestamp)));
  EXPECT_FALSE(covers(milliseconds, Type::of(Kind::Any)));
  EXPECT_TRUE(covers(kInt32, Type::of(Kind::Null)));
}

TEST(Widen, GivesTheNarrowestTypeThatLosesNothing) {
  EXPECT_EQ(widen(kInt32, Type::of(Kind::Int)).bits, 64);
  EXPECT_EQ(widen(kInt32, {.kind = Kind::Float, .bits = 32}), Type::of(Kind::Float));
  EXPECT_EQ(widen(Type::of(Kind::Int), Type::of(Kind::Float)), Type::of(Kind::Decimal));
  EXPECT_EQ(widen(numeric(5, 2), kInt32), Type::of(Kind::Decimal));
  EXPECT_EQ(widen(numeric(10, 0), numeric(5, 4)), numeric(14, 4));
  EXPECT_EQ(widen(Type::of(Kind::Date), Type::of(Kind::Timestamp)), Type::of(Kind::Any));
  EXPECT_EQ(widen(Type::of(Kind::Null), kInt32), kInt32);
}

TEST(Widen, KeepsTheNativeSpellingOnlyIfNothingChanges) {
  const Type varchar{.length = 9, .native = "varchar(9)"};
  EXPECT_EQ(widen(varchar, {.length = 3}), varchar);
  EXPECT_EQ(widen(varchar, {.length = 20, .native = "varchar(20)"}), Type{.length = 20});
}

TEST(TypeNames, AreReadBackAndLabelled) {
  for (int i = 0; i <= static_cast<int>(Kind::Native); ++i) {
    EXPECT_EQ(kind_named(kind_name(static_cast<Kind>(i))), static_cast<Kind>(i));
  }
  EXPECT_EQ(kind_named("varchar"), std::nullopt);
  EXPECT_EQ(type_label(numeric(12, 2)), "decimal(12,2)");
  EXPECT_EQ(type_label({.native = "citext"}), "citext");
}

}  // namespace
}  // namespace rowtide
