#include "connectors/odbc/catalog.h"

#include <fmt/core.h>
#include <sql.h>
#include <sqlext.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "odbc/rows.h"
#include "odbc/unicode.h"
#include "sql/select.h"

namespace rowtide::any_odbc {
namespace {

constexpr std::array<std::string_view, 6> kSystemSchemas{
    "information_schema", "pg_catalog", "performance_schema", "sys", "sysibm", "syscat"};

// A name in both of the forms that catalog functions take; null if it is empty.
class Argument {
 public:
  explicit Argument(const std::string& text) : narrow_(text), wide_(odbc::to_utf16(text)) {}

  SQLCHAR* narrow() const { return narrow_.empty() ? nullptr : odbc::narrow_argument(narrow_); }
  SQLWCHAR* wide() const { return wide_.empty() ? nullptr : odbc::wide_argument(wide_); }
  SQLSMALLINT length() const { return narrow_.empty() ? 0 : SQL_NTS; }

 private:
  std::string narrow_;
  std::u16string wide_;
};

// Calls a function that takes a catalog, a schema and a table, and then `more`.
template <typename Narrow, typename Wide, typename... More>
std::vector<sql::TextRow> ask(odbc::Connection& connection, Narrow narrow, Wide wide,
                              const TableName& name, More... more) {
  odbc::Statement statement(connection);
  const Argument schema(name.schema);
  const Argument table(name.table);
  statement.check(connection.settings().utf8
                      ? narrow(statement.handle(), nullptr, 0, schema.narrow(), schema.length(),
                               table.narrow(), table.length(), more...)
                      : wide(statement.handle(), nullptr, 0, schema.wide(), schema.length(),
                             table.wide(), table.length(), more...));
  return odbc::read_as_text(statement);
}

sql::Strings primary_key(odbc::Connection& connection, const TableName& table) {
  constexpr std::size_t kColumn = 3;
  constexpr std::size_t kPlace = 4;
  std::vector<sql::TextRow> rows = ask(connection, SQLPrimaryKeys, SQLPrimaryKeysW, table);
  std::ranges::stable_sort(rows, {},
                           [](const auto& row) { return std::stoi(row[kPlace].value_or("0")); });
  sql::Strings key;
  for (const sql::TextRow& row : rows) {
    key.push_back(row[kColumn].value_or(""));
  }
  return key;
}

std::string type_name(const odbc::Statement& statement, SQLUSMALLINT column) {
  std::array<char, 256> name{};
  SQLSMALLINT length = 0;
  statement.check(SQLColAttribute(statement.handle(), column, SQL_DESC_TYPE_NAME, name.data(),
                                  name.size() - 1, &length, nullptr));
  return name.data();
}

}  // namespace

std::vector<Listed> list_relations(odbc::Connection& connection) {
  constexpr std::size_t kSchema = 1;
  constexpr std::size_t kName = 2;
  constexpr std::size_t kType = 3;
  const bool has_schemas = connection.number_info(SQL_SCHEMA_USAGE) != 0;
  std::vector<Listed> relations;
  for (const sql::TextRow& row : ask(connection, SQLTables, SQLTablesW,
                                     {has_schemas ? "%" : "", "%"}, nullptr, SQLSMALLINT{0})) {
    const TableName name{row[kSchema].value_or(""), row[kName].value_or("")};
    const std::string type = upper(row[kType].value_or(""));
    const bool is_view = type.ends_with("VIEW");
    if ((is_view || type.ends_with("TABLE")) && !type.starts_with("SYSTEM") &&
        std::ranges::count(kSystemSchemas, lower(name.schema)) == 0 &&
        !name.table.starts_with("sqlite_")) {
      relations.push_back({name, is_view});
    }
  }
  return relations;
}

void describe_columns(odbc::Connection& connection, const Driver& driver, Table& table) {
  {
    odbc::Statement statement(connection);
    statement.execute(fmt::format("SELECT * FROM {} WHERE 1 = 0", sql::from_item(driver, table)));
    for (const odbc::ResultColumn& column : statement.columns()) {
      const auto number = static_cast<SQLUSMALLINT>(table.columns.size() + 1);
      table.columns.push_back({.name = column.name,
                               .type = driver.type_of(column, type_name(statement, number)),
                               .id = number});
    }
  }
  if (table.query.empty() && !table.is_view) {
    table.key = primary_key(connection, table.name);
  }
  // A driver may list the key of another table whose name matches as a pattern.
  if (!std::ranges::all_of(table.key,
                           [&](const auto& name) { return table.find(name) != nullptr; })) {
    table.key.clear();
  }
}

}  // namespace rowtide::any_odbc
