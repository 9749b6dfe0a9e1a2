#include "core/calendar.h"

#include <gtest/gtest.h>

#include "tests/unit/cells.h"

namespace rowtide {
namespace {

using std::chrono::milliseconds;

TEST(ParseMoment, ReadsWhatDatabasesAndPeopleWrite) {
  for (const auto& [typed, meant] : std::initializer_list<std::pair<const char*, const char*>>{
           {"2024-02-29", "date 2024-02-29"},
           {"2021-12-24 13:20", "timestamp 2021-12-24T13:20:00"},
           {"2021-12-24T13:20:54.825+0000", "timestamptz 2021-12-24T13:20:54.825Z"},
           {"2021-12-24 13:20:54.0000004-04:30", "timestamptz 2021-12-24T17:50:54.000000400Z"},
           {"2021-01-01 00:00:00 +01", "timestamptz 2020-12-31T23:00:00Z"},
           {"1900-01-01 00:19:32+00:19:32", "timestamptz 1900-01-01T00:00:00Z"},
           {"0044-03-15 BC", "date -0043-03-15"},
           {"12000-06-01", "date +12000-06-01"},
           {"-Infinity", "timestamp -infinity"}}) {
    EXPECT_EQ(shown(moment(typed)), meant);
  }
  EXPECT_EQ(moment("2001-09-09T01:46:40Z").integer, 1'000'000'000);
}

TEST(ParseMoment, RefusesWhatNoCalendarHas) {
  for (const char* typed :
       {"", "2021", "0000-00-00", "1900-02-29", "2021-04-31", "2021-12-32", "2021-13-01",
        "21-12-24", "2021-12-24 ", "2021-12-24 25:00", "2021-12-24 10:60", "2021-12-24 10:00:00.",
        "2021-12-24 10:00+1", "2021-12-24 10:00 CET", "99999999999-01-01", "today"}) {
    EXPECT_FALSE(parse_moment(typed)) << typed;
  }
}

TEST(ParseTimeOfDay, EndsAtMidnight) {
  EXPECT_EQ(shown(parse_time_of_day("24:00").value()), "time 24:00:00");
  EXPECT_FALSE(parse_time_of_day("24:00:00.1"));
  EXPECT_FALSE(parse_time_of_day("10:00Z"));
}

TEST(AppendMoment, WritesExactlyTheDigitsAskedFor) {
  std::string out;
  append_moment(out, moment("2021-12-24 13:20:54.8Z"), 6);
  EXPECT_EQ(out, "2021-12-24T13:20:54.800000Z");
}

TEST(Micros, FloorAndSaturate) {
  EXPECT_EQ(to_text(moment_of_micros(Kind::Timestamp, -1)), "1969-12-31T23:59:59.999999");
  EXPECT_EQ(micros_of(moment("1969-12-31 23:59:59.9999999")), -1);
  EXPECT_EQ(micros_of(moment("1970-01-02")), 86'400'000'000);
  EXPECT_EQ(micros_of(moment("-infinity")), -Cell::kInfinity);
  EXPECT_EQ(micros_of(moment("5000000-01-01")), Cell::kInfinity);
}

TEST(IsRepeatedSomewhere, KnowsTheHoursThatSummerTimeRepeats) {
  for (const char* wall : {"2025-10-26 02:15", "2025-10-26 03:59", "2025-11-02 01:00",
                           "2025-04-06 02:30", "2025-04-05 23:30"}) {
    EXPECT_TRUE(is_repeated_somewhere(moment(wall))) << wall;
  }
  for (const char* wall :
       {"2025-10-26 04:00", "2025-11-02 02:00", "2025-03-30 02:15", "infinity"}) {
    EXPECT_FALSE(is_repeated_somewhere(moment(wall))) << wall;
  }
}

TEST(Durations, NeedAUnit) {
  EXPECT_EQ(parse_duration("0"), milliseconds(0));
  EXPECT_EQ(parse_duration("250ms"), milliseconds(250));
  EXPECT_EQ(parse_duration("1.5 min"), milliseconds(90'000));
  EXPECT_EQ(parse_duration("1h30m"), milliseconds(5'400'000));
  for (const char* typed : {"", "10", "s", "-1s", "1h30", "1.2.3s", "3 weeks", "9999999999999d"}) {
    EXPECT_FALSE(parse_duration(typed)) << typed;
  }
  EXPECT_EQ(duration_text(milliseconds(600'000)), "10 min");
  EXPECT_EQ(parse_duration(duration_text(milliseconds(90'061'001))), milliseconds(90'061'001));
}

}  // namespace
}  // namespace rowtide
