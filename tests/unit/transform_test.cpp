#include "engine/transform.h"

#include <gtest/gtest.h>

#include "core/error.h"
#include "tests/unit/cells.h"

namespace rowtide {
namespace {

using Steps = std::vector<std::string>;

std::string apply_to(const Steps& steps, Cell cell, Kind column) {
  Transform transform(steps, Type::of(column), "Jefe");
  Arena arena;
  if (transform.apply(cell, arena) != nullptr) {
    return "failed, leaving " + shown(cell);
  }
  Cell fitted = cell;
  EXPECT_EQ(convert(fitted, transform.output(), arena), nullptr);
  EXPECT_EQ(shown(fitted), shown(cell)) << "the result must be of the promised type";
  return shown(cell);
}

std::string apply_to(const Steps& steps, const Cell& cell) {
  return apply_to(steps, cell, cell.kind);
}

std::string refusal(const std::string& step, Kind column = Kind::Text) {
  try {
    const Transform transform({step}, Type::of(column), "");
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::Configuration);
    return error.what() + (": " + error.hint());
  }
  return "accepted";
}

TEST(Hash, IsHmacSha256ForEveryCellInTurn) {
  Transform transform({"hash"}, Type(), "Jefe");
  Arena arena;
  for (int turn = 0; turn < 2; ++turn) {
    Cell cell = text("what do ya want for nothing?");  // RFC 4231, case 2.
    transform.apply(cell, arena);
    EXPECT_EQ(cell.bytes(), "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  }
}

TEST(Hash, JoinsAcrossTypes) {
  const std::string seven = apply_to({"hash"}, text("7"));
  EXPECT_EQ(apply_to({"hash"}, Cell::of_int(7)), seven);
  EXPECT_EQ(apply_to({"hash"}, decimal("7.00")), seven);
  EXPECT_EQ(apply_to({"hash"}, Cell::of_float(7), Kind::Any), seven);
  EXPECT_NE(apply_to({"hash"}, text("07")), seven);
  EXPECT_EQ(apply_to({"hash"}, Cell::of_bytes(Kind::Uuid, kUuidBytes)),
            apply_to({"hash"}, text(kUuidText)));
  EXPECT_EQ(apply_to({"trim", "lower", "hash"}, text(" Ann@X.org\n")),
            apply_to({"hash"}, text("ann@x.org")));
}

TEST(Masks, RedactHidesEvenTheLength) {
  EXPECT_EQ(apply_to({"redact"}, text("female")), "text ***");
  EXPECT_EQ(apply_to({"redact"}, Cell::of_bool(true)), "text ***");
  EXPECT_EQ(apply_to({"null"}, Cell::of_int(1)), "null");
}

TEST(Masks, KeepLastNeverShowsAWholeValue) {
  EXPECT_EQ(apply_to({"keep_last(4)"}, text("123-45-6789")), "text *******6789");
  EXPECT_EQ(apply_to({"keep_last(2)"}, text("é東京🙂")), "text **京🙂");
  EXPECT_EQ(apply_to({"keep_last(4)"}, text("6789")), "text ****");
  EXPECT_EQ(apply_to({"keep_last(4)"}, text("")), "text ");
  EXPECT_EQ(apply_to({"keep_last(0)"}, text("ab")), "text **");
  EXPECT_EQ(apply_to({"keep_last(4)"}, decimal("123456.00")), "text **3456");
}

TEST(Masks, EmailKeepsAnInitialAndTheDomain) {
  EXPECT_EQ(apply_to({"email"}, text("élodie@example.org")), "text é***@example.org");
  EXPECT_EQ(apply_to({"email"}, text("a@example.org")), "text ***@example.org");
  EXPECT_EQ(apply_to({"email"}, text("no address")), "text ***");
  EXPECT_EQ(apply_to({"email"}, text("ann@example.org, or call 555-0100")), "text ***");
  EXPECT_EQ(apply_to({"email"}, Cell::of_int(5550100), Kind::Any), "text ***");
}

TEST(Masks, YearKeepsTheTypeAndTheShapeOfText) {
  EXPECT_EQ(apply_to({"year"}, moment("1965-07-31")), "date 1965-01-01");
  EXPECT_EQ(apply_to({"year"}, moment("1965-07-31 10:00:00.5Z")),
            "timestamptz 1965-01-01T00:00:00Z");
  EXPECT_EQ(apply_to({"year"}, moment("infinity")), "timestamp infinity");
  EXPECT_EQ(apply_to({"year"}, text("1965-07-31 10:00")), "text 1965-01-01 00:00:00");
  EXPECT_EQ(apply_to({"year"}, text("1965-07-31T10:00")), "text 1965-01-01T00:00:00");
  EXPECT_EQ(apply_to({"year"}, text("31 July 1965")), "failed, leaving null");
}

TEST(Cleansing, KnowsUnicode) {
  EXPECT_EQ(apply_to({"trim"}, text("\u00a0\t a é\u3000")), "text a é");
  EXPECT_EQ(apply_to({"trim"}, text("  ")), "text ");
  EXPECT_EQ(apply_to({"lower"}, text("ÉCOLE ΟΔΟΣ Ⱥ")), "text école οδος ⱥ");
  EXPECT_EQ(apply_to({"upper"}, text("Straße")), "text STRASSE");
  EXPECT_EQ(apply_to({"trim", "upper"}, Cell::of_int(7), Kind::Any), "int 7");
}

TEST(Cleansing, ReplaceTakesCommasAndParentheses) {
  EXPECT_EQ(apply_to({"replace('[(), ]', '')"}, text("(1), 2")), "text 12");
  EXPECT_EQ(apply_to({R"(replace((\d{1,2})-(\d), \2/\1))"}, text("12-3")), "text 3/12");
  EXPECT_EQ(apply_to({R"(replace('''', ", "))"}, text("a'b")), "text a, b");
  EXPECT_EQ(apply_to({R"(replace(\s+,))"}, text("a  b c")), "text abc");
  EXPECT_EQ(apply_to({"replace(5, x)"}, Cell::of_int(151), Kind::Any), "text 1x1");
}

TEST(Cleansing, DefaultTakesTheColumnsKind) {
  EXPECT_EQ(apply_to({"default(0)"}, Cell(), Kind::Decimal), "decimal 0");
  EXPECT_EQ(apply_to({"default(0)"}, Cell(), Kind::Null), "int 0");
  EXPECT_EQ(apply_to({"default('0')"}, Cell(), Kind::Any), "text 0");
  EXPECT_EQ(apply_to({"default('')"}, Cell(), Kind::Text), "text ");
  EXPECT_EQ(apply_to({"default(n/a)", "upper"}, Cell(), Kind::Text), "text N/A");
  EXPECT_EQ(apply_to({"default(0)"}, Cell::of_int(5)), "int 5");
  EXPECT_EQ(Transform({"default(unknown)"}, {.length = 2}, "").output().length, 0);
}

TEST(Transform, LeavesNullAndAbsentAlone) {
  for (const char* step : {"hash", "redact", "null", "keep_last(1)", "email", "year", "trim",
                           "lower", "upper", "replace(^, x)"}) {
    EXPECT_EQ(apply_to({step}, Cell(), Kind::Null), "null") << step;
    EXPECT_EQ(apply_to({step, "default(1)"}, Cell::absent(), Kind::Any), "absent ") << step;
  }
}

TEST(Transform, SaysWhetherItMasksAndMerges) {
  EXPECT_TRUE(Transform({"email", "lower"}, Type(), "").masks());
  EXPECT_FALSE(Transform({"trim"}, Type(), "").masks());
  EXPECT_EQ(Transform({"hash"}, Type(), "k").merging_step(), "");
  EXPECT_EQ(Transform({"hash"}, Type::of(Kind::Any), "k").merging_step(), "hash");
  EXPECT_EQ(Transform({"hash", "keep_last(4)"}, Type(), "k").merging_step(), "keep_last(4)");
}

TEST(Transform, RefusalsNameTheRemedy) {
  for (const auto& [message, remedy] : std::initializer_list<std::pair<std::string, const char*>>{
           {refusal("hash"), "mask_key"},
           {refusal("redcat"), "Did you mean redact?"},
           {refusal("keep_last"), "keep_last(4)"},
           {refusal("keep_last(-1)"), "keep_last(4)"},
           {refusal("replace(a"), "quote a step"},
           {refusal("replace(a, b, c)"), "2 arguments, not 3"},
           {refusal("replace('(', b)"), "RE2"},
           {refusal(R"(replace(a, \1))"), "groups"},
           {refusal("default('a)"), "quotes"},
           {refusal("default(x)", Kind::Int), "column's type"},
           {refusal("lower", Kind::Int), "text column"},
           {refusal("year", Kind::Int), "needs a date"}}) {
    EXPECT_NE(message.find(remedy), std::string::npos) << message;
  }
  EXPECT_NO_THROW(validate_transform({"year", "hash"}));
  EXPECT_THROW(validate_transform({"trim(1)"}), Error);
}

}  // namespace
}  // namespace rowtide
