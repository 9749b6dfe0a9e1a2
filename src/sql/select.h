// The SELECT statements behind Reader::scan and Reader::probe.
#pragma once

#include <string>

#include "core/reader.h"
#include "sql/dialect.h"

namespace rowtide::sql {

// What follows FROM: the table's name, or its query as a subquery under that name.
std::string from_item(const Dialect& dialect, const Table& table);

// A user's condition or query in parentheses, on lines of its own so that it may end in a comment,
// and without a final semicolon.
std::string enclose(const std::string& text);

// SELECT `list` with the scan's filter, windows and limit. The connector spells Scan::keys,
// already_read and buckets itself, as `conditions`.
std::string scan_select(const Dialect& dialect, const Scan& scan, const std::string& list,
                        Strings conditions = {});

// The parts of a probe. Each can stand alone or, in parentheses, as a scalar subquery.
struct ProbeSelects {
  // One for each cursor column, giving Dialect::cursor_value() of it, or no row. Probe::highest is
  // the greatest of them.
  Strings highest;
  // Each gives one row or none.
  std::string any_above;
  std::string any_null;
  // Gives `ties_list` for the rows at the position; empty with no position.
  std::string ties;
};

// `ties_list` is an aggregate that fingerprints identity_columns(), or those columns themselves.
ProbeSelects probe_selects(const Dialect& dialect, const ProbeRequest& request,
                           const std::string& ties_list);

// The key's columns, or all if there is no key.
std::vector<Column> identity_columns(const Table& table);

}  // namespace rowtide::sql
