// A run's hold on a pipeline. MongoDB has no lock that ends with a connection, so the newest run
// wins by raising the epoch, and a lease that it keeps renewing tells others that it is alive.
#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "connectors/mongodb/database.h"
#include "connectors/mongodb/state.h"

namespace rowtide::mongodb {

Error fenced_error(const std::string& pipeline);

// Safe for several threads.
class Hold {
 public:
  explicit Hold(Database& database) : database_(database) {}
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() { release(); }

  // As Target's.
  void acquire(const std::string& pipeline);
  void release() noexcept;
  bool is_held_by_another(const std::string& pipeline);

  // Throws Fenced if nothing is held.
  Claim claim();

  // Whether the server still names this run.
  bool stands(Connection& connection);

  // Notes the connection's session in the lease, so that the next holder can end a transaction
  // that a kill leaves open, rather than wait a minute for its locks. False if the hold is lost.
  bool announce(Connection& connection);

 private:
  Claim current();
  void update_own_head(const Claim& claim, const Bson& update) noexcept;
  void renew_until(const std::stop_token& stop);

  Database& database_;
  std::mutex turn_;  // Over all of acquire() and release().
  std::mutex mutex_;
  Claim claim_;  // Its `run` is empty while nothing is held.
  std::jthread renewer_;
};

}  // namespace rowtide::mongodb
