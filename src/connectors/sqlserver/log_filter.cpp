#include "connectors/sqlserver/log_filter.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/sqlserver/dialect.h"
#include "connectors/sqlserver/log_catalog.h"
#include "connectors/sqlserver/types.h"
#include "core/text.h"
#include "sql/select.h"

namespace rowtide::sqlserver {
namespace {

// The time to compile a list of values grows faster than its length.
constexpr std::size_t kRowsPerSelect = 500;
constexpr std::size_t kSelectBytes = std::size_t{1} << 20;

// The collation comes first, since it decides the code page that the text is cast to.
std::string typed(const Column& column, const Cell& cell) {
  const std::string& native = column.type.native;
  const std::string type =
      native == "rowversion" ? "binary(8)" : native.substr(0, native.find(' '));
  const std::string value = cell.is_null() ? "NULL" : dialect().literal(column, cell);
  const std::string_view collation = collation_of(column.type);
  if (collation.empty()) {
    return fmt::format("CAST({} AS {})", value, type);
  }
  return fmt::format("CAST(CAST({} AS nvarchar(max)) COLLATE {} AS {})", value, collation, type);
}

}  // namespace

std::vector<bool> filter_rows(odbc::Connection& connection, const Table& table,
                              const std::string& where, const Batch& rows) {
  std::vector<std::size_t> mentioned;
  std::string names = "[_rowtide_row]";
  for (std::size_t at = 0; at < table.columns.size(); ++at) {
    if (may_mention(where, table.columns[at].name) && is_readable(table.columns[at].type)) {
      mentioned.push_back(at);
      names += ", " + dialect().quote(table.columns[at].name);
    }
  }
  std::vector<bool> passes(rows.rows());
  for (std::size_t row = 0; row < rows.rows();) {
    std::string values;
    for (const std::size_t end = std::min(rows.rows(), row + kRowsPerSelect);
         row < end && values.size() < kSelectBytes; ++row) {
      values += fmt::format("{}({}", values.empty() ? "" : ", ", row);
      for (const std::size_t at : mentioned) {
        values += ", " + typed(table.columns[at], rows.row(row)[at]);
      }
      values += ')';
    }
    for (const sql::TextRow& passed : connection.query(
             fmt::format("SELECT [_rowtide_row] FROM (VALUES {}) AS {} ({}) WHERE {}", values,
                         dialect().quote(table.name.table), names, sql::enclose(where)))) {
      passes.at(static_cast<std::size_t>(number_of(passed[0]))) = true;
    }
  }
  return passes;
}

}  // namespace rowtide::sqlserver
