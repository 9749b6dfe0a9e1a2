// Shows other runs that the run of an epoch is alive, by a DBMS_LOCK lock named after that epoch,
// which ends with its connection. Taking over a pipeline thus needs no right to end a session: the
// new epoch has a new lock. Without EXECUTE on DBMS_LOCK no run is ever seen, and the newest wins.
#pragma once

#include <mutex>
#include <string>

#include "odbc/connection.h"

namespace rowtide::oracle {

// Safe for several threads.
class Presence {
 public:
  // `pool` must outlive this object.
  explicit Presence(odbc::ConnectionPool& pool) : pool_(pool) {}

  // In place of the epoch shown before.
  void show(const std::string& epoch);
  void withdraw();

  bool is_shown(const std::string& epoch);
  bool is_possible();

 private:
  odbc::ConnectionPool& pool_;
  std::mutex mutex_;
  odbc::Lease holder_;
};

}  // namespace rowtide::oracle
