// How far SQL Server's capture job has come. It copies commits from the log into the change tables
// some seconds late, and a job that has stopped looks like a database that nobody writes to.
#pragma once

#include <cstdint>

#include "connectors/sqlserver/log_catalog.h"

namespace rowtide::sqlserver {

inline constexpr const char* kStartCaptureJob =
    "Start SQL Server Agent, then: EXEC sys.sp_cdc_start_job @job_type = N'capture'; "
    "sys.dm_cdc_errors lists its failures.";

// Times are microseconds since 1970 by the server's clock.
struct CaptureProgress {
  Lsn captured = kNoLsn;
  std::int64_t settled = 0;    // Every commit before this time is at or below `captured`.
  std::int64_t last_scan = 0;  // When the job last worked without an error; 0 if never.
  std::int64_t now = 0;

  bool has_stopped() const;
};

class CaptureJob {
 public:
  CaptureProgress look(odbc::Connection& connection);

  // For when there is nothing to read. Throws Transient if the job seems to have stopped.
  void require_running(CaptureProgress progress);

 private:
  std::int64_t first_look_ = 0;
  std::string empty_scan_end_;
  int quiet_looks_ = 0;
};

}  // namespace rowtide::sqlserver
