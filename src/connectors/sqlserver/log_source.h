// SQL Server's change log: Change Data Capture or Change Tracking, whichever each table has.
// Rowtide makes nothing on the server, and the server keeps nothing on its behalf.
#pragma once

#include <memory>

#include "core/log_source.h"
#include "odbc/connection.h"

namespace rowtide::sqlserver {

// Both must outlive it.
std::unique_ptr<LogSource> make_log(Source& source, odbc::ConnectionPool& pool);

}  // namespace rowtide::sqlserver
