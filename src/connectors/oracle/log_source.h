// Oracle's redo log as a LogSource, read through LogMiner. It makes nothing on the server.
#pragma once

#include <memory>

#include "connectors/oracle/log_access.h"
#include "core/log_source.h"

namespace rowtide::oracle {

std::unique_ptr<LogSource> open_log_source(LogAccess access);

}  // namespace rowtide::oracle
