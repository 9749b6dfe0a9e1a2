// A database's change stream as a LogSource. The server keeps nothing on a pipeline's behalf.
#pragma once

#include <memory>

#include "connectors/mongodb/database.h"
#include "core/log_source.h"

namespace rowtide::mongodb {

std::unique_ptr<LogSource> open_log(Database& database);

// As LogSource::filter.
std::vector<bool> filter_rows(Database& database, const Table& table, const std::string& where,
                              const Batch& rows);

}  // namespace rowtide::mongodb
