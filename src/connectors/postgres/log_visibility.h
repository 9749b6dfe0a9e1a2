// Keeping the log and ordinary reads in step. A commit is written to the log a moment before
// readers see it, and with synchronous_commit off they see it before it can be decoded.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <stop_token>
#include <string>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/log_message.h"

namespace rowtide::postgres {

bool is_standby(Connection& connection);

// At or past every commit that a reader can see, and soon reached by a replication stream.
Lsn end_of_log(Connection& connection);

// For a wait that `Capture::stop` ended.
Error interrupted_wait();

// Returns when the transactions that are now writing to these relations (an oid[]) have ended.
void await_writers(Connection& connection, const std::string& relations,
                   const std::stop_token& stop);

// The same for writers that began before their table joined the publication, whose changes the log
// leaves out. `just_added` (an oid[]) has joined since any writer began.
void await_unpublished_writers(Connection& connection, const std::string& publication,
                               const std::string& just_added, const std::stop_token& stop);

// The latest transactions that a stream has delivered. Safe for several threads.
class DeliveredTransactions {
 public:
  void add(std::uint32_t xid) { xids_[xid % kKept].store(xid, std::memory_order_release); }

  // Returns when a new snapshot would see all of them. Throws Transient if that takes too long.
  void await_visible(Connection& connection) const;

 private:
  static constexpr std::size_t kKept = std::size_t{1} << 18U;

  std::array<std::atomic<std::uint32_t>, kKept> xids_{};
};

}  // namespace rowtide::postgres
