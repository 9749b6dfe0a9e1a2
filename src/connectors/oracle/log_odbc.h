// The redo log of a database that is reached through ODBC.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "core/log_source.h"
#include "odbc/connection.h"
#include "odbc/dialect.h"

namespace rowtide::oracle {

// Connects to nothing yet. The references must outlive the result. `reader_at` gives a reader that
// sees every table as of an SCN.
std::unique_ptr<LogSource> open_log_source(
    Source& source, odbc::ConnectionPool& pool, const odbc::Dialect& dialect,
    std::function<std::unique_ptr<rowtide::Reader>(std::int64_t scn)> reader_at);

}  // namespace rowtide::oracle
