// The transactions that could still commit a row, as far as a role with no privilege can see.
#pragma once

#include "connectors/postgres/connection.h"
#include "core/source.h"

namespace rowtide::postgres {

// `connection` must have no transaction open.
OpenTransactions list_open_transactions(Connection& connection);

}  // namespace rowtide::postgres
