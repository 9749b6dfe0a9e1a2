// PostgreSQL's change log, by logical decoding with the built-in pgoutput plugin.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "connectors/postgres/connection.h"
#include "core/log_source.h"
#include "core/url.h"

namespace rowtide::postgres {

// Connects to nothing yet. `pool` holds Purpose::Read connections to `url`, and must outlive it.
std::unique_ptr<LogSource> open_log_source(const Url& url, ConnectionPool& pool);

// The user can take a table out of the URL's `?publication=` and put it back, and the log then
// lacks the changes in between. This makes Table::version show that.
void add_publication_to_versions(Connection& connection, const Url& url,
                                 std::vector<std::optional<Table>>& tables);

}  // namespace rowtide::postgres
