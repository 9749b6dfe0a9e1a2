#include "connectors/postgres/log_visibility.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <thread>

#include "connectors/postgres/literals.h"
#include "core/log.h"

namespace rowtide::postgres {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kLongestPause{100};
constexpr milliseconds kQuietWait{2000};
constexpr milliseconds kVisibilityPatience{30'000};
constexpr milliseconds kFlushPause{5};

constexpr Lsn kPageHeaderBytes = 24;
constexpr Lsn kSegmentHeaderBytes = 40;

constexpr const char* kEndQuery = R"(
SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
    ELSE pg_current_wal_insert_lsn() END,
  CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END,
  current_setting('wal_block_size'), pg_size_bytes(current_setting('wal_segment_size')))";

// A transaction keeps its locks until readers see it.
constexpr const char* kWritersQuery = R"(
WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)
SELECT DISTINCT virtualtransaction FROM locks w
WHERE locktype = 'relation' AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND NOT pg_is_in_recovery() AND )";

constexpr const char* kBeganUnpublished = R"(EXISTS (
  SELECT FROM pg_publication p JOIN pg_publication_rel r ON prpubid = p.oid
  WHERE pubname = $1
    AND prrelid IN (SELECT w.relation UNION SELECT relid FROM pg_partition_ancestors(w.relation))
    AND (prrelid = ANY($2::oid[]) OR age(r.xmin) >= 0 AND EXISTS (
      SELECT FROM locks x WHERE x.virtualtransaction = w.virtualtransaction
        AND x.mode = 'ExclusiveLock' AND age(x.transactionid) > age(r.xmin)))))";

// False if one of these virtual transactions is still open when `gives_up` says so.
bool await_end(Connection& connection, const std::vector<std::string>& transactions,
               const std::function<bool()>& gives_up) {
  const Clock::time_point start = Clock::now();
  bool has_warned = false;
  for (milliseconds pause{1}; !transactions.empty(); pause = std::min(pause * 2, kLongestPause)) {
    const Result open = connection.run(
        "SELECT coalesce('pid ' || pid, 'a prepared transaction') FROM pg_locks"
        " WHERE virtualtransaction = ANY($1) LIMIT 1",
        {list_text(transactions)});
    if (open.rows() == 0) {
      break;
    }
    if (gives_up()) {
      return false;
    }
    if (Clock::now() - start >= kQuietWait && !std::exchange(has_warned, true)) {
      log::warn("waiting for an open transaction on the source to end ({})", open.text(0, 0));
    }
    std::this_thread::sleep_for(pause);
  }
  return true;
}

void await_listed(Connection& connection, const Result& listed, const std::stop_token& stop) {
  std::vector<std::string> transactions;
  transactions.reserve(static_cast<std::size_t>(listed.rows()));
  for (int row = 0; row < listed.rows(); ++row) {
    transactions.push_back(listed.text(row, 0));
  }
  if (!await_end(connection, transactions, [&] { return stop.stop_requested(); })) {
    throw interrupted_wait();
  }
}

Lsn lsn_in(const Result& result, int column) {
  return parse_lsn(result.text(0, column)).value_or(0);
}

// When the last record fills its page, the insert position is past the next page's header, where
// no record ends.
Lsn end_of_last_record(const Result& ends) {
  const Lsn insert = lsn_in(ends, 0);
  if (insert % static_cast<Lsn>(ends.integer(0, 3)) == kSegmentHeaderBytes) {
    return insert - kSegmentHeaderBytes;
  }
  if (insert % static_cast<Lsn>(ends.integer(0, 2)) == kPageHeaderBytes) {
    return insert - kPageHeaderBytes;
  }
  return insert;
}

}  // namespace

Error interrupted_wait() {
  return {ErrorKind::Interrupted, "the run was interrupted while it waited for the source",
          "Run it again to resume."};
}

bool is_standby(Connection& connection) {
  return connection.run("SELECT pg_is_in_recovery()").boolean(0, 0);
}

Lsn end_of_log(Connection& connection) {
  const Result ends = connection.run(kEndQuery);
  const Lsn end = end_of_last_record(ends);
  if (lsn_in(ends, 1) >= end) {
    return end;
  }
  std::this_thread::sleep_for(kFlushPause);
  if (lsn_in(connection.run(kEndQuery), 1) < end) {
    // Only flushed records are decoded, and nothing hurries those of an open transaction. An empty
    // commit does.
    connection.run("SELECT pg_current_xact_id()");
  }
  return end;
}

void await_writers(Connection& connection, const std::string& relations,
                   const std::stop_token& stop) {
  await_listed(
      connection,
      connection.run(std::string(kWritersQuery) + "relation = ANY($1::oid[])", {relations}), stop);
}

void await_unpublished_writers(Connection& connection, const std::string& publication,
                               const std::string& just_added, const std::stop_token& stop) {
  await_listed(
      connection,
      connection.run(std::string(kWritersQuery) + kBeganUnpublished, {publication, just_added}),
      stop);
}

void DeliveredTransactions::await_visible(Connection& connection) const {
  const Result running = connection.run(
      "SELECT virtualtransaction, transactionid FROM pg_locks"
      " WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND granted");
  std::vector<std::string> delivered;
  for (int row = 0; row < running.rows(); ++row) {
    const auto xid = static_cast<std::uint32_t>(running.integer(row, 1));
    if (xids_[xid % kKept].load(std::memory_order_acquire) == xid) {
      delivered.push_back(running.text(row, 0));
    }
  }
  const Clock::time_point deadline = Clock::now() + kVisibilityPatience;
  if (!await_end(connection, delivered, [&] { return Clock::now() >= deadline; })) {
    throw Error(ErrorKind::Transient, "a transaction in the log is not yet visible on the source",
                "Check that the source's synchronous standbys are running.");
  }
}

}  // namespace rowtide::postgres
