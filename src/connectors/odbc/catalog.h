// Tables, columns and keys, through the driver's catalog functions.
#pragma once

#include <optional>
#include <vector>

#include "connectors/odbc/driver.h"

namespace rowtide::any_odbc {

struct Listed {
  TableName name;
  bool is_view = false;
};

// Without the system's own.
std::vector<Listed> list_relations(odbc::Connection& connection);

// The columns and the key of a table, view or query that exists.
void describe_columns(odbc::Connection& connection, const Driver& driver, Table& table);

}  // namespace rowtide::any_odbc
