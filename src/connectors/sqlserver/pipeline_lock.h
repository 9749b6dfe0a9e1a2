// The application lock that one run holds on its pipeline. It belongs to a connection of its own,
// and ends with it. Safe for several threads.
#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "odbc/connection.h"

namespace rowtide::sqlserver {

class PipelineLock {
 public:
  // `pool` must outlive this object.
  explicit PipelineLock(odbc::ConnectionPool& pool) : pool_(pool) {}

  // False if another run still has it after `patience`. With `take_over`, ends that run's session.
  bool take(const std::string& name, std::chrono::milliseconds patience, bool take_over);
  void release();
  bool is_held_by_another(const std::string& name);

 private:
  bool still_holds(const std::string& resource);

  odbc::ConnectionPool& pool_;
  std::mutex mutex_;
  odbc::Lease holder_;
};

}  // namespace rowtide::sqlserver
