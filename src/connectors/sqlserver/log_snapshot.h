// A snapshot whose place in the change logs is known exactly.
#pragma once

#include "connectors/sqlserver/log_catalog.h"

namespace rowtide::sqlserver {

// Where the transaction of this connection last set a savepoint. Needs VIEW SERVER STATE.
inline constexpr const char* kSavepointLsn =
    "SELECT d.database_transaction_most_recent_savepoint_lsn "
    "FROM sys.dm_tran_database_transactions AS d "
    "JOIN sys.dm_tran_current_transaction AS c ON c.transaction_id = d.transaction_id "
    "WHERE d.database_id = DB_ID()";

// Keeps writers out of the tables that use CDC for a moment.
ExactSnapshot take_exact_snapshot(odbc::ConnectionPool& pool, const Capture& capture);

}  // namespace rowtide::sqlserver
