#include "connectors/oracle/presence.h"

#include <fmt/core.h>

#include <utility>

#include "connectors/oracle/server_error.h"
#include "core/hasher.h"

namespace rowtide::oracle {
namespace {

constexpr std::uint64_t kLockIds = 1 << 30;
// Each of these modes goes with itself and not with the other, so lookers do not see each other.
constexpr int kHolding = 3;
constexpr int kLooking = 4;
constexpr int kHolderWaitSeconds = 10;
constexpr const char* kGranted = "0";
constexpr const char* kTimedOut = "1";

std::uint64_t lock_of(const std::string& epoch) {
  return hash_bytes(epoch).low % kLockIds;
}

// DBMS_LOCK's answer; empty if it may not be used. A lock is kept until the connection's lease
// ends.
std::string request(odbc::Connection& connection, const std::string& epoch, int mode, int seconds) {
  const auto rows =
      if_granted(connection, fmt::format("SELECT TO_CHAR(DBMS_LOCK.REQUEST({}, {}, {})) FROM dual",
                                         lock_of(epoch), mode, seconds));
  std::string answer = rows ? rows->at(0).at(0).value_or("") : "";
  if (answer == kGranted) {
    connection.undo_with(
        fmt::format("BEGIN IF DBMS_LOCK.RELEASE({}) = 0 THEN NULL; END IF; END;", lock_of(epoch)));
  }
  return answer;
}

}  // namespace

void Presence::show(const std::string& epoch) {
  odbc::Lease connection = pool_.lease();
  if (request(*connection, epoch, kHolding, kHolderWaitSeconds) != kGranted) {
    connection.reset();
  }
  const std::lock_guard guard(mutex_);
  holder_ = std::move(connection);
}

void Presence::withdraw() {
  const std::lock_guard guard(mutex_);
  holder_.reset();
}

bool Presence::is_shown(const std::string& epoch) {
  return request(*pool_.lease(), epoch, kLooking, 0) == kTimedOut;
}

bool Presence::is_possible() {
  return !request(*pool_.lease(), "", kLooking, 0).empty();
}

}  // namespace rowtide::oracle
