// Turns change events into rows. The events of one cluster time are one transaction.
#pragma once

#include <memory>

#include "connectors/mongodb/database.h"
#include "connectors/mongodb/position.h"
#include "core/log_source.h"

namespace rowtide::mongodb {

std::unique_ptr<LogReader> open_log_reader(Database& database, const Capture& capture,
                                           const Position& from);

}  // namespace rowtide::mongodb
