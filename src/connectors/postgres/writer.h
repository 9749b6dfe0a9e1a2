// The shared SQL writer, with what PostgreSQL adds: schemas, types and collations.
#pragma once

#include <memory>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/provisions.h"
#include "core/writer.h"
#include "sql/state.h"

namespace rowtide::postgres {

// The references must outlive the writer.
std::unique_ptr<Writer> open_writer(ConnectionPool& pool, const std::string& default_schema,
                                    const sql::State& state, Provisions& provisions);

}  // namespace rowtide::postgres
