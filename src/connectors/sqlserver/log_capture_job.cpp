#include "connectors/sqlserver/log_capture_job.h"

#include <algorithm>

#include "core/calendar.h"

namespace rowtide::sqlserver {
namespace {

constexpr std::int64_t kLongestPause = 120 * kMicrosPerSecond;
// Enough for what was read before to be written.
constexpr int kQuietLooks = 5;
// A datetime is rounded, and commits are stamped a moment before they get their place in the log.
constexpr std::int64_t kRounding = 4'000;
constexpr std::int64_t kCommitSkew = kMicrosPerSecond;

constexpr const char* kScans =
    "SELECT TOP (2) CONVERT(varchar(34), start_time, 121), CONVERT(varchar(34), end_time, 121), "
    "tran_count FROM sys.dm_cdc_log_scan_sessions WHERE session_id > 0 AND error_count = 0 "
    "ORDER BY session_id DESC";
constexpr const char* kLastCommit =
    "SELECT TOP (1) CONVERT(varchar(20), start_lsn, 2), CONVERT(varchar(34), tran_end_time, 121) "
    "FROM cdc.lsn_time_mapping ORDER BY start_lsn DESC";

}  // namespace

bool CaptureProgress::has_stopped() const {
  return now - last_scan > kLongestPause;
}

// The scans are read first, so that whatever they copied is at or below the last commit.
CaptureProgress CaptureJob::look(odbc::Connection& connection) {
  const std::vector<sql::TextRow> scans = connection.query(kScans);
  const std::vector<sql::TextRow> commits = connection.query(kLastCommit);
  const ServerNow now = read_now(connection);
  first_look_ = first_look_ == 0 ? now.micros : first_look_;
  CaptureProgress progress{.now = now.micros};
  // A stamp from before the end of summer time may seem to lie ahead.
  const auto settle = [&](const std::optional<std::string>& wall, std::int64_t margin) {
    if (const std::int64_t time = now.utc_of(wall); time <= now.micros + kRounding) {
      progress.settled = std::max(progress.settled, time - margin);
    }
  };
  if (!commits.empty()) {
    progress.captured = commits[0][0].value_or(kNoLsn);
    settle(commits[0][1], kCommitSkew);
  }
  for (const sql::TextRow& scan : scans) {
    progress.last_scan = std::max(progress.last_scan, scan[1] ? now.utc_of(scan[1]) : now.micros);
  }
  // Only a scan that found nothing is sure to have come to the log's end. Such scans share a row,
  // but each began after the one before it had ended.
  const auto empty =
      std::ranges::find_if(scans, [](const auto& scan) { return scan[1] && scan[2] == "0"; });
  if (empty != scans.end()) {
    const std::string end = (*empty)[1].value_or("");
    settle((*empty)[0], kRounding);
    if (!empty_scan_end_.empty() && end > empty_scan_end_) {
      settle(empty_scan_end_, kRounding);
    }
    empty_scan_end_ = end;
  }
  return progress;
}

void CaptureJob::require_running(CaptureProgress progress) {
  progress.last_scan = progress.last_scan == 0 ? first_look_ : progress.last_scan;
  quiet_looks_ = progress.has_stopped() ? quiet_looks_ + 1 : 0;
  if (quiet_looks_ >= kQuietLooks) {
    throw Error(ErrorKind::Transient,
                "SQL Server's capture job has not scanned the log for over two minutes",
                kStartCaptureJob);
  }
}

}  // namespace rowtide::sqlserver
