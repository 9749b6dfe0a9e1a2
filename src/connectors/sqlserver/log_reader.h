// Polls whichever of the two change logs the tables use, in turn.
#pragma once

#include <memory>

#include "connectors/sqlserver/log_catalog.h"

namespace rowtide::sqlserver {

// As LogSource::open. The reader keeps the connection.
std::unique_ptr<LogReader> open_log_reader(odbc::Lease connection, const Capture& capture,
                                           const Position& position);

}  // namespace rowtide::sqlserver
