// What the catalog views say about the database and its tables. They leave out whatever the login
// has no right on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/table.h"
#include "odbc/connection.h"

namespace rowtide::sqlserver {

// Nothing if the login may not run it, or this kind of server lacks the view.
std::optional<std::vector<sql::TextRow>> if_allowed(odbc::Connection& connection,
                                                    const std::string& select);

// Changes when the database is restored to an earlier point, which winds rowversions and the change
// logs back. Empty if the server does not tell.
std::string recovery_fork(odbc::Connection& connection);

struct Database {
  std::string name;
  std::string identity;
  std::string default_schema;
  std::string user;
  std::string login;
  bool ignores_case = false;
  bool allows_snapshots = false;
  bool is_read_only = false;
};

Database identify(odbc::Connection& connection);

struct Relation {
  Table table;
  sql::TableFacts facts;
  std::vector<TableName> parents;
  bool has_masks = false;
};

std::vector<TableName> list_tables(odbc::Connection& connection);

// One answer per name, each with its schema, in one round trip.
std::vector<std::optional<Relation>> read_relations(odbc::Connection& connection,
                                                    const std::vector<TableName>& names);

// The columns of `table.query`. Throws Configuration if it is wrong.
std::vector<Column> query_columns(odbc::Connection& connection, const Table& table);

}  // namespace rowtide::sqlserver
