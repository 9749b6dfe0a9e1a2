// The tables and types that a target already has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "core/target.h"

namespace rowtide::postgres {

// As Target::inspect and Target::named_type.
std::vector<std::optional<ExistingTable>> inspect_tables(Connection& connection,
                                                         const std::vector<TableName>& names);
Type resolve_type(Connection& connection, const std::string& spelling);

}  // namespace rowtide::postgres
