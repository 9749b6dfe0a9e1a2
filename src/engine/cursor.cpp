#include "engine/cursor.h"

#include <algorithm>

#include "core/calendar.h"
#include "core/convert.h"
#include "engine/failure.h"

namespace rowtide {
namespace {

constexpr std::int64_t kHourMicros = 3600 * kMicrosPerSecond;
constexpr std::int64_t kDayMicros = 24 * kHourMicros;
constexpr std::size_t kObjectIdBytes = 12;

std::int64_t floor_divide(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// An ObjectId begins with its second since 1970; this is the last one of that second.
Value last_object_id(std::int64_t micros) {
  const auto seconds = static_cast<std::uint32_t>(
      std::clamp<std::int64_t>(micros / kMicrosPerSecond, 0, UINT32_MAX));
  std::string bytes(kObjectIdBytes, '\xff');
  for (std::size_t i = 0; i < 4; ++i) {
    bytes[i] = static_cast<char>(seconds >> (24 - 8 * i));
  }
  return Value(Cell::of_bytes(Kind::ObjectId, bytes));
}

std::int64_t time_of(const Cell& cell) {
  if (cell.kind != Kind::ObjectId) {
    return micros_of(cell);
  }
  std::int64_t seconds = 0;
  for (const char byte : cell.bytes().substr(0, 4)) {
    seconds = seconds * 256 + static_cast<unsigned char>(byte);
  }
  return seconds * kMicrosPerSecond;
}

Value value_at(Kind kind, std::int64_t micros) {
  if (kind == Kind::ObjectId) {
    return last_object_id(micros);
  }
  return Value(kind == Kind::Date ? Cell::of_integer(kind, floor_divide(micros, kDayMicros))
                                  : moment_of_micros(kind, micros));
}

bool tells_time(Kind kind) {
  return is_moment(kind) || kind == Kind::ObjectId;
}

std::int64_t unit_of(const Type& type) {
  if (type.kind == Kind::Date) {
    return kDayMicros;
  }
  std::int64_t unit = kMicrosPerSecond;
  for (int digit = 0; type.kind != Kind::ObjectId && digit < type.fraction; ++digit) {
    unit /= 10;
  }
  return unit;
}

}  // namespace

Cursor Cursor::of(const Table& table, const std::vector<const Column*>& columns,
                  const SourceInfo& source) {
  Cursor cursor;
  for (const Column* column : columns) {
    Kind kind = column->type.kind;
    if (source.text_cursors && (kind == Kind::Text || kind == Kind::Any)) {
      kind = Kind::Timestamp;
    } else if (kind == Kind::Any && column->cursor_kind != Kind::Null) {
      kind = column->cursor_kind;
    }
    if (!tells_time(kind) && !is_number(kind)) {
      throw misconfigured(
          fmt::format("the cursor {} is of type {}, whose order does not show what changed",
                      column->name, type_label(column->type)),
          "Use a timestamp, date, integer or decimal column as the cursor, or `mode: full`.");
    }
    if (cursor.columns.empty() || (cursor.kind == Kind::Date && is_moment(kind))) {
      cursor.kind = kind;
    } else if (is_moment(kind) != is_moment(cursor.kind) ||
               is_number(kind) != is_number(cursor.kind)) {
      throw misconfigured(fmt::format("the cursor {} and the column {} cannot be compared",
                                      cursor.columns[0], column->name),
                          "Give `created` a column of the cursor's type, or leave it out.");
    }
    cursor.columns.push_back(column->name);
    cursor.unit_micros = std::max(cursor.unit_micros, tells_time(kind) ? unit_of(column->type) : 0);
    cursor.cached_sequence = cursor.cached_sequence || column->cached_sequence;
  }
  cursor.stored_as_text = source.text_cursors && is_moment(cursor.kind);
  cursor.exact = std::ranges::count(table.exact_cursors, cursor.columns[0], &Column::name) > 0;
  return cursor;
}

Value Cursor::parse(const std::string& text, const char* what) const {
  std::optional<Cell> moment = tells_time(kind) ? parse_moment(text) : std::nullopt;
  if (moment && !moment->is_infinite()) {
    if (is_moment(kind) && kind != Kind::Date && moment->kind != Kind::Date) {
      moment->kind = kind;
      return Value(*moment);
    }
    return value_at(kind, micros_of(*moment));
  }
  if (std::optional<Value> value = is_moment(kind) ? std::nullopt : parse_value(text, kind)) {
    return *value;
  }
  throw misconfigured(
      fmt::format("{} is {}, which is no value of the cursor {}", what, text, columns[0]),
      tells_time(kind)
          ? "Write it as 2021-12-24, 2021-12-24 13:20:54 or 2021-12-24T13:20:54.825+0000."
          : "Give a number.");
}

std::vector<std::size_t> Cursor::positions_in(const std::vector<Column>& row_columns) const {
  std::vector<std::size_t> positions;
  for (const std::string& name : columns) {
    const auto found = std::ranges::find(row_columns, name, &Column::name);
    positions.push_back(static_cast<std::size_t>(found - row_columns.begin()));
  }
  return positions;
}

Cell Cursor::value_in(Row row, const std::vector<std::size_t>& positions) const {
  Cell greatest;
  for (const std::size_t position : positions) {
    Cell cell = row[position];
    if (cell.kind == Kind::Text && stored_as_text) {
      cell = parse_moment(cell.bytes()).value_or(Cell());
    }
    const bool comparable = cell.kind == kind || (is_moment(cell.kind) && is_moment(kind)) ||
                            (is_number(cell.kind) && is_number(kind));
    if (comparable && order(cell, greatest) > 0) {
      greatest = cell;
    }
  }
  if (is_moment(greatest.kind) && greatest.kind != kind) {
    if (greatest.kind == Kind::Date && !greatest.is_infinite()) {
      greatest.integer *= kSecondsPerDay;
    }
    greatest.kind = kind;
  }
  return greatest;
}

Value Cursor::ceiling(const SourceClock& clock) const {
  if (!tells_time(kind)) {
    return {};
  }
  const bool zoneless = kind == Kind::Date || kind == Kind::Timestamp;
  return value_at(kind, micros_of(zoneless ? clock.wall : clock.instant));
}

Value Cursor::earlier(const Value& value, std::chrono::microseconds span) const {
  if (!tells_time(kind) || (is_moment(kind) && value.cell().is_infinite())) {
    return {};
  }
  return value_at(kind, time_of(value.cell()) - span.count());
}

std::int64_t Cursor::closes_at(const Value& value, std::int64_t seen_micros) const {
  const Cell cell = value.cell();
  if (!tells_time(kind) || (is_moment(kind) && cell.is_infinite())) {
    return seen_micros;
  }
  const std::int64_t micros = time_of(cell);
  // Text declares no precision, so a whole second is taken to be one.
  const std::int64_t unit = stored_as_text && micros % kMicrosPerSecond == 0
                                ? std::max(unit_micros, kMicrosPerSecond)
                                : unit_micros;
  // No zone's clock is further behind UTC than this.
  const std::int64_t behind = kind == Kind::Date || kind == Kind::Timestamp ? 12 * kHourMicros : 0;
  const std::int64_t closes = std::min(micros + behind, seen_micros) + unit;
  const bool repeats = kind == Kind::Timestamp && micros + behind + kHourMicros > seen_micros &&
                       is_repeated_somewhere(cell);
  // A column that is exact to the millisecond or better has moved on by the time it is listed.
  return (unit < kMicrosPerSecond ? seen_micros : std::max(closes, seen_micros)) +
         (repeats ? kHourMicros : 0);
}

std::string position_text(const Value& position) {
  const Cell cell = position.cell();
  if (!is_moment(cell.kind) || cell.is_infinite()) {
    return to_text(cell);
  }
  std::string text;
  append_moment(text, cell, cell.nanos() % 1000 == 0 ? 6 : 9);
  return text;
}

}  // namespace rowtide
