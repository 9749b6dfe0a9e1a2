#include "sql/dialect.h"

#include <fmt/core.h>

#include "core/text.h"

namespace rowtide::sql {

std::string between(char mark, std::string_view text) {
  std::string out(1, mark);
  for (const char c : text) {
    out.append(c == mark ? 2 : 1, c);
  }
  return out + mark;
}

std::string Dialect::quote(std::string_view name) const {
  return between('"', name);
}

std::string Dialect::table_name(const TableName& name) const {
  return name.schema.empty() ? quote(name.table) : quote(name.schema) + "." + quote(name.table);
}

std::string Dialect::text_literal(std::string_view text) const {
  return between('\'', text);
}

std::string Dialect::cursor_value(const Column& column) const {
  return quote(column.name);
}

std::string Dialect::lacks_value(const Column& column) const {
  return quote(column.name) + " IS NULL";
}

std::string Dialect::greatest(const std::string& a, const std::string& b) const {
  return fmt::format("GREATEST({}, {})", a, b);
}

std::string Dialect::first_rows(const std::string& select, std::int64_t count) const {
  return fmt::format("{} LIMIT {}", select, count);
}

std::string Dialect::comparable(const Column& /*column*/, const std::string& expression) const {
  return expression;
}

std::string Dialect::differs(const std::vector<Column>& columns, const Strings& left,
                             const Strings& right) const {
  Strings tests;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    tests.push_back(fmt::format("{} IS DISTINCT FROM {}", comparable(columns[i], left[i]),
                                comparable(columns[i], right[i])));
  }
  return any_of(tests);
}

std::string Dialect::merge(const Merge& merge) const {
  return fmt::format("MERGE INTO {} AS t USING {} AS s ON {} WHEN MATCHED{}{} THEN {}{}{}",
                     merge.table, merge.source, merge.on, merge.only_if.empty() ? "" : " AND ",
                     merge.only_if, merge.action,
                     merge.insert.empty() ? "" : " WHEN NOT MATCHED THEN ", merge.insert);
}

std::string Dialect::one_row(const Strings& names, const Strings& values) const {
  return fmt::format("(SELECT * FROM (VALUES ({})) AS v ({}))", join(values, ", "),
                     join(names, ", "));
}

std::string Dialect::create_stage(const std::vector<Column>& columns) const {
  Strings parts;
  for (const Column& column : columns) {
    parts.push_back(quote(column.name) + " " + column_type(column));
  }
  return fmt::format("CREATE TEMPORARY TABLE {} ({})", stage(), join(parts, ", "));
}

Savepoint Dialect::savepoint() const {
  return {"SAVEPOINT rowtide", "ROLLBACK TO SAVEPOINT rowtide", "RELEASE SAVEPOINT rowtide"};
}

std::string Dialect::create_table(const std::string& table, const std::string& parts) const {
  return fmt::format("CREATE TABLE IF NOT EXISTS {} ({})", table, parts);
}

Strings quote_all(const Dialect& dialect, const Strings& names, std::string_view prefix) {
  Strings quoted;
  quoted.reserve(names.size());
  for (const std::string& name : names) {
    quoted.push_back(std::string(prefix) + dialect.quote(name));
  }
  return quoted;
}

Strings names_of(const std::vector<Column>& columns) {
  Strings names;
  names.reserve(columns.size());
  for (const Column& column : columns) {
    names.push_back(column.name);
  }
  return names;
}

std::string any_of(std::span<const std::string> conditions) {
  if (conditions.size() == 1) {
    return conditions.front();
  }
  const std::size_t half = conditions.size() / 2;
  return fmt::format("({} OR {})", any_of(conditions.first(half)),
                     any_of(conditions.subspan(half)));
}

}  // namespace rowtide::sql
