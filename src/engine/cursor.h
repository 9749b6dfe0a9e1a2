// A table's cursor: which columns it is, and arithmetic on its values.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/source.h"

namespace rowtide {

struct Cursor {
  std::vector<std::string> columns;  // One, or two for the greater of both.
  Kind kind = Kind::Int;             // Of its values and bounds.
  std::int64_t unit_micros = 0;      // For how long a time's column holds one value.
  bool stored_as_text = false;
  bool exact = false;            // One of Table::exact_cursors.
  bool cached_sequence = false;  // Low values can appear however late.

  // Throws Configuration unless the columns can be a cursor together.
  static Cursor of(const Table& table, const std::vector<const Column*>& columns,
                   const SourceInfo& source);

  // Reads `since`, `until` or what `rewind` was given, named by `what`. Throws Configuration.
  Value parse(const std::string& text, const char* what) const;

  // Its value in a row whose cells are those of `row_columns`. Borrows from the row.
  Cell value_in(Row row, const std::vector<std::size_t>& positions) const;
  std::vector<std::size_t> positions_in(const std::vector<Column>& row_columns) const;

  // The highest value that is not in the future; NULL unless its values tell a time.
  Value ceiling(const SourceClock& clock) const;

  // The highest value that lies `span` before `value`; NULL unless its values tell a time.
  Value earlier(const Value& value, std::chrono::microseconds span) const;

  // When a value that was seen at `seen_micros` can no longer be given to a new row.
  std::int64_t closes_at(const Value& value, std::int64_t seen_micros) const;
};

// A position for people, which `since` and `rewind` read back. Empty for NULL.
std::string position_text(const Value& position);

}  // namespace rowtide
