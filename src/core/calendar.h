// Dates, times and durations as text, fast enough to use for every cell.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/cell.h"

namespace rowtide {

inline constexpr std::int64_t kSecondsPerDay = 86'400;
inline constexpr std::int64_t kMicrosPerSecond = 1'000'000;

// Reads ISO 8601 as databases and people write it: a date alone gives a Date; with a time (after T
// or a space; seconds and fraction optional) a Timestamp; with Z or an offset (+01, +0100, +01:00)
// a TimestampTz. Also takes signed long years, a trailing " BC", infinity and -infinity.
std::optional<Cell> parse_moment(std::string_view text);

// Reads HH:MM[:SS[.fraction]], up to 24:00:00, as a Time.
std::optional<Cell> parse_time_of_day(std::string_view text);

// Appends a Date, Time, Timestamp or TimestampTz in ISO 8601 with exactly `fraction` digits of a
// second, or with 0, 3, 6 or 9 as needed if `fraction` is negative.
void append_moment(std::string& out, const Cell& cell, int fraction = -1);

// The astronomical year of a finite Date, Timestamp or TimestampTz.
std::int64_t year_of(const Cell& cell);

// The first moment of that year, in the same kind.
Cell start_of_year(const Cell& cell);

// Between microseconds since 1970 and a Timestamp or TimestampTz. micros_of() also takes a Date,
// cuts nanoseconds, and saturates.
Cell moment_of_micros(Kind kind, std::int64_t micros);
std::int64_t micros_of(const Cell& cell);

// This machine's clock.
std::int64_t now_micros();

// True if clocks somewhere in the world show this Timestamp twice, as summer time ends.
bool is_repeated_somewhere(const Cell& wall);

// Reads such as 0, 250ms, 10s, 1.5 min, 2h, 1d or 1h30m. Nothing for a bare number other than 0.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);
std::string duration_text(std::chrono::milliseconds duration);

}  // namespace rowtide
