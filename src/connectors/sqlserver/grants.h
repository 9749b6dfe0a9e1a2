// The permissions that a login lacks, each with the statement that grants it.
#pragma once

#include <vector>

#include "connectors/sqlserver/catalog.h"
#include "core/error.h"

namespace rowtide::sqlserver {

std::vector<Problem> check_readable(odbc::Connection& connection, const Database& database,
                                    const std::vector<const Table*>& tables);

// Also of the state's tables.
std::vector<Problem> check_writable(odbc::Connection& connection, const Database& database,
                                    const std::vector<const Table*>& tables);

}  // namespace rowtide::sqlserver
