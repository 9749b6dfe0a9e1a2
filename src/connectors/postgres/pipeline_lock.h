// One run's hold on a pipeline: an advisory lock on whichever pooled connection took it. Each
// connection of the run also shares a lock on the run's random number, by which others find them.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "connectors/postgres/connection.h"

namespace rowtide::postgres {

// Safe for several threads. `name` tells a pipeline from all others in the database.
class PipelineLock {
 public:
  PipelineLock();

  // For every new connection of the run.
  void enrol(Connection& connection);

  // As Target::acquire, but false in place of Fenced, and without the epoch.
  bool take(Connection& connection, const std::string& name, std::chrono::milliseconds patience,
            bool take_over);
  void release(ConnectionPool& pool);
  bool is_held_by_another(Connection& connection, const std::string& name) const;

 private:
  struct Holder {
    int pid = 0;
    std::int64_t run = 0;
  };

  static std::optional<Holder> find_holder(Connection& connection, const std::string& name);
  static void end_backends(Connection& connection, std::int64_t run, const std::string& spared);
  std::vector<std::string> live_pids();

  std::int64_t run_;
  std::mutex mutex_;
  std::map<int, std::weak_ptr<void>> connections_;  // By pid.
  std::string held_;
  int holder_pid_ = 0;
};

}  // namespace rowtide::postgres
