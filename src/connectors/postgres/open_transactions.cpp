#include "connectors/postgres/open_transactions.h"

#include <fmt/core.h>

namespace rowtide::postgres {
namespace {

// Every transaction holds a lock under its virtual id from BEGIN on, and keeps that id once it is
// prepared. Virtual ids start again with the server, hence its start time in front of each.
//
// Transactions sent in one message share one now() under several ids. Where this role may see the
// times, that instant is listed as well, and stays listed until the last of them has ended.
constexpr const char* kQuery = R"(
WITH clients AS MATERIALIZED (
  SELECT pid, backend_type, xact_start, CASE WHEN state = 'active' THEN query_start END AS sent,
    format('pid %s (%s)', pid, coalesce(nullif(application_name, ''), pg_get_userbyid(usesysid)))
    AS holder
  FROM pg_stat_get_activity(NULL)
  WHERE datid = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
    AND (application_name IS DISTINCT FROM '{}' OR backend_xid IS NOT NULL)
    AND pid NOT IN (SELECT pid FROM pg_stat_get_progress_info('VACUUM'))),
locks AS MATERIALIZED (
  SELECT virtualtransaction AS id, pid, transactionid FROM pg_locks
  WHERE locktype IN ('virtualxid', 'transactionid'))
SELECT extract(epoch FROM pg_postmaster_start_time())::int8 || ':' || id, holder, id LIKE '-1/%'
FROM (
  SELECT id, holder FROM locks JOIN clients USING (pid)
  UNION SELECT id, format('prepared transaction %L', gid)
    FROM locks JOIN pg_prepared_xact() p ON p.transaction = transactionid
    WHERE pid IS NULL AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  UNION SELECT pid || '@' || extract(epoch FROM instant), holder
    FROM clients, unnest(ARRAY[xact_start, sent]) instant
    WHERE instant IS NOT NULL AND backend_type = 'client backend') listed)";

}  // namespace

OpenTransactions list_open_transactions(Connection& connection) {
  const Result result = connection.run(fmt::format(kQuery, kReaderName));
  OpenTransactions transactions;
  for (int row = 0; row < result.rows(); ++row) {
    transactions.open.push_back({result.text(row, 0), result.text(row, 1)});
    // A restart gives a prepared transaction such an id in place of the one it had.
    transactions.ids_changed = transactions.ids_changed || result.boolean(row, 2);
  }
  return transactions;
}

}  // namespace rowtide::postgres
