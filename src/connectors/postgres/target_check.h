// What would keep a target's tables and state from being created and written.
#pragma once

#include <vector>

#include "connectors/postgres/connection.h"
#include "core/error.h"

namespace rowtide::postgres {

// As Target::check.
std::vector<Problem> check_writable(Connection& connection,
                                    const std::vector<const Table*>& tables);

}  // namespace rowtide::postgres
