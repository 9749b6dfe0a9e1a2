#include "connectors/sqlserver/log_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "connectors/sqlserver/catalog.h"
#include "connectors/sqlserver/log_check.h"
#include "connectors/sqlserver/log_filter.h"
#include "connectors/sqlserver/log_reader.h"
#include "connectors/sqlserver/log_snapshot.h"
#include "core/calendar.h"
#include "core/text.h"

namespace rowtide::sqlserver {
namespace {

Error cannot_start(std::string_view text, std::string_view reason) {
  return {ErrorKind::Configuration, fmt::format("the log cannot start at {}: {}", text, reason),
          "Give a position that `rowtide status` printed; for Change Data Capture a time or an LSN "
          "such as 0x0000002A000001F80003; for Change Tracking a version."};
}

// The last commit before that time, which without a zone is the server's.
Lsn commit_before(odbc::Connection& connection, const Cell& moment) {
  const std::int64_t offset =
      moment.kind == Kind::TimestampTz ? read_now(connection).wall_offset : 0;
  std::string wall;
  append_moment(wall, moment_of_micros(Kind::Timestamp, micros_of(moment) + offset), 6);
  return connection.value(
      fmt::format("SELECT TOP (1) CONVERT(varchar(20), start_lsn, 2) FROM cdc.lsn_time_mapping "
                  "WHERE tran_end_time < CAST('{}' AS datetime2(7)) ORDER BY tran_end_time DESC, "
                  "start_lsn DESC",
                  wall));
}

class SqlServerLog : public LogSource {
 public:
  SqlServerLog(Source& source, odbc::ConnectionPool& pool) : source_(source), pool_(pool) {}

  std::vector<Problem> check(const Capture& capture) override {
    return check_log(*pool_.lease(), capture);
  }

  // Which tables are logged is the administrator's choice.
  void cover(const Capture& capture) override {
    const std::vector<TableLog> logs = read_table_logs(*pool_.lease(), capture.tables);
    uses_cdc_ = std::ranges::count(logs, Mechanism::Cdc, &TableLog::mechanism) > 0;
    uses_tracking_ = std::ranges::count(logs, Mechanism::Tracking, &TableLog::mechanism) > 0;
  }

  // Commits that the capture job has yet to copy come after it, though a copy may hold them too.
  std::string pin(const Capture& /*capture*/) override {
    const std::string fork = recovery_fork(*pool_.lease());
    const Position now = present();
    return Position{.lsn = now.lsn, .version = now.version, .fork = fork}.text();
  }

  std::string position_at(const Capture& capture, std::string_view text) override {
    cover(capture);
    Position position = understand(text);
    if ((uses_cdc_ && position.lsn == kNoLsn) || (uses_tracking_ && position.version < 0)) {
      throw cannot_start(text, "that is no place in the change log of every table");
    }
    position.fork = position.fork.empty() ? recovery_fork(*pool_.lease()) : position.fork;
    try {
      open_log_reader(pool_.lease(), capture, position);
    } catch (const Error& error) {
      throw error.kind() == ErrorKind::PositionLost ? cannot_start(text, error.what()) : error;
    }
    return position.text();
  }

  std::unique_ptr<LogReader> open(const Capture& capture, const std::string& position) override {
    return open_log_reader(pool_.lease(), capture, Position::stored(position));
  }

  std::string end() override { return present().text(); }

  bool reached(std::string_view position, std::string_view mark) const override {
    return Position::stored(position).has_reached(Position::stored(mark));
  }

  std::unique_ptr<Reader> current_reader() override { return source_.open_reader(); }

  ExactSnapshot exact_snapshot(const Capture& capture) override {
    return take_exact_snapshot(pool_, capture);
  }

  std::vector<bool> filter(const Table& table, const std::string& where,
                           const Batch& rows) override {
    return filter_rows(*pool_.lease(), table, where, rows);
  }

  std::optional<std::int64_t> retained_bytes(const std::string& /*id*/) override {
    return std::nullopt;
  }

  std::vector<std::string> release(const std::string& /*id*/) override { return {}; }

 private:
  Position present() {
    const odbc::Lease connection = pool_.lease();
    const ServerNow now = read_now(*connection);
    Position position{.version = uses_tracking_ ? now.version : -1};
    if (uses_cdc_ && now.has_cdc) {
      position.lsn = read_captured(*connection);
      position.micros = now.micros;
    }
    return position;
  }

  Position understand(std::string_view text) {
    std::string whole(text);
    if (text.starts_with("0x")) {
      whole = upper(text.substr(2)) + "/0/-1//";
    } else if (text.find_first_not_of("0123456789") == std::string_view::npos) {
      whole = fmt::format("{}/0/{}//", kNoLsn, text);
    } else if (const std::optional<Cell> moment = parse_moment(text);
               moment && !moment->is_infinite() && uses_cdc_) {
      whole = commit_before(*pool_.lease(), *moment) + "/0/-1//";
    }
    const Position position = Position::parse(whole).value_or(Position());
    return {.lsn = position.lsn, .version = position.version, .fork = position.fork};
  }

  Source& source_;
  odbc::ConnectionPool& pool_;
  // Of the tables last covered, so that no one waits for a log that they do not use.
  std::atomic<bool> uses_cdc_ = true;
  std::atomic<bool> uses_tracking_ = true;
};

}  // namespace

std::unique_ptr<LogSource> make_log(Source& source, odbc::ConnectionPool& pool) {
  return std::make_unique<SqlServerLog>(source, pool);
}

}  // namespace rowtide::sqlserver
