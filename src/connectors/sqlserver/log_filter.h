// A user's `where` on rows from the log, evaluated by the server under each column's own type.
#pragma once

#include <string>
#include <vector>

#include "core/batch.h"
#include "core/table.h"
#include "odbc/connection.h"

namespace rowtide::sqlserver {

// As LogSource::filter.
std::vector<bool> filter_rows(odbc::Connection& connection, const Table& table,
                              const std::string& where, const Batch& rows);

}  // namespace rowtide::sqlserver
