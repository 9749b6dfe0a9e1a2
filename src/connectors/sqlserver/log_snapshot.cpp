#include "connectors/sqlserver/log_snapshot.h"

#include <fmt/core.h>

#include <thread>

#include "connectors/sqlserver/dialect.h"
#include "core/log.h"
#include "odbc/reader.h"

namespace rowtide::sqlserver {
namespace {

// Writers queue behind a request for a table lock, so it is given up soon and made again later.
constexpr std::chrono::milliseconds kLockPatience{1000};

std::string touch(const Table& table, std::string_view hint) {
  return fmt::format("SELECT TOP (1) 1 FROM {}{}", dialect().table_name(table.name), hint);
}

// The connection is not used again, since its LOCK_TIMEOUT is changed.
void lock_out_writers(odbc::Connection& connection, const sql::Strings& locks,
                      const std::stop_token& stop) {
  connection.discard();
  for (bool is_first = true; !stop.stop_requested(); is_first = false) {
    try {
      connection.execute(
          fmt::format("SET LOCK_TIMEOUT {}; BEGIN TRANSACTION", kLockPatience.count()));
      for (const std::string& lock : locks) {
        connection.query(lock);
      }
      return;
    } catch (const Error& error) {
      if (!std::string_view(error.what()).ends_with("(error 1222)")) {
        throw;
      }
    }
    connection.execute("IF @@TRANCOUNT > 0 ROLLBACK");
    log::at(is_first ? log::Level::Warn : log::Level::Debug,
            "waiting for open transactions on the source, to copy at an exact position");
    std::this_thread::sleep_for(kLockPatience);
  }
  throw Error(ErrorKind::Interrupted, "stopped while waiting for the source's transactions");
}

// A savepoint is a record in the log, and so tells where the log ends.
Lsn end_of_log(odbc::Connection& connection, const Lsn& captured) {
  connection.execute("SAVE TRANSACTION rowtide");
  const std::string digits = connection.value(kSavepointLsn);
  if (digits.empty() || lsn_of_decimal(digits) <= captured) {
    throw Error(ErrorKind::Failed, "SQL Server did not tell where its log ends");
  }
  return lsn_of_decimal(digits);
}

}  // namespace

ExactSnapshot take_exact_snapshot(odbc::ConnectionPool& pool, const Capture& capture) {
  odbc::Lease reader = pool.lease();
  const std::vector<TableLog> logs = read_table_logs(*reader, capture.tables);
  sql::Strings locks;
  for (std::size_t i = 0; i < logs.size(); ++i) {
    if (logs[i].mechanism == Mechanism::Cdc) {
      locks.push_back(touch(capture.tables[i], " WITH (TABLOCK, HOLDLOCK)"));
    }
  }
  Position position;
  const odbc::Lease guard = locks.empty() ? nullptr : pool.lease();
  if (guard) {
    position.lsn = read_captured(*guard);
    lock_out_writers(*guard, locks, capture.stop);
    position.cut = end_of_log(*guard, position.lsn);
  }
  begin_snapshot(*reader);
  reader->query(touch(capture.tables.front(), ""));
  const ServerNow now = read_now(*reader);
  position.version = locks.size() < logs.size() ? now.version : -1;
  if (guard) {
    position.micros = now.micros;
    guard->execute("ROLLBACK");
  }
  return {std::make_unique<odbc::LeasedReader>(std::move(reader), dialect()), position.text()};
}

}  // namespace rowtide::sqlserver
