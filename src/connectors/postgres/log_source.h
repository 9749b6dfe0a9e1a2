// PostgreSQL's change log, by logical decoding with the built-in pgoutput plugin.
#pragma once

#include <memory>

#include "connectors/postgres/connection.h"
#include "core/log_source.h"
#include "core/url.h"

namespace rowtide::postgres {

// Connects to nothing yet. `pool` holds Purpose::Read connections to `url`, and must outlive it.
std::unique_ptr<LogSource> open_log_source(const Url& url, ConnectionPool& pool);

}  // namespace rowtide::postgres
