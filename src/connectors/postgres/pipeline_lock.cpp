#include "connectors/postgres/pipeline_lock.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "connectors/postgres/literals.h"
#include "core/text.h"

namespace rowtide::postgres {
namespace {

constexpr int kRunLockClass = 0x52'57'54'44;  // RWTD
constexpr std::chrono::milliseconds kRetryInterval{20};
constexpr std::chrono::milliseconds kLongestExit{5000};  // Of a backend that was told to end.

std::string lock_key(const std::string& name) {
  return fmt::format("hashtextextended({}, 0)", quote_text("rowtide holds " + name));
}

}  // namespace

PipelineLock::PipelineLock() : run_(std::stoll(random_hex(8), nullptr, 16) / 2) {}

void PipelineLock::enrol(Connection& connection) {
  connection.run(fmt::format("SELECT pg_advisory_lock_shared({}, {})", kRunLockClass, run_));
  const std::lock_guard lock(mutex_);
  connections_[connection.pid()] = connection.lifetime();
}

std::vector<std::string> PipelineLock::live_pids() {
  const std::lock_guard lock(mutex_);
  std::erase_if(connections_, [](const auto& entry) { return entry.second.expired(); });
  std::vector<std::string> pids;
  pids.reserve(connections_.size());
  for (const auto& [pid, lifetime] : connections_) {
    pids.push_back(std::to_string(pid));
  }
  return pids;
}

std::optional<PipelineLock::Holder> PipelineLock::find_holder(Connection& connection,
                                                              const std::string& name) {
  const Result result = connection.run(fmt::format(
      "WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE locktype = 'advisory' AND granted"
      " AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))"
      " SELECT pid, run.objid FROM locks held JOIN locks run USING (pid)"
      " WHERE held.objsubid = 1 AND (held.classid::int8 << 32 | held.objid::int8) = {}"
      " AND run.objsubid = 2 AND run.classid = {}",
      lock_key(name), kRunLockClass));
  if (result.rows() == 0) {
    return std::nullopt;
  }
  return Holder{static_cast<int>(result.integer(0, 0)), result.integer(0, 1)};
}

// `spared` is a list of pids.
void PipelineLock::end_backends(Connection& connection, std::int64_t run,
                                const std::string& spared) {
  connection.run(fmt::format(
      "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2"
      " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
      " AND classid = {} AND objid = {} AND pid <> ALL({}::int[])",
      kRunLockClass, run, quote_text(spared)));
}

bool PipelineLock::take(Connection& connection, const std::string& name,
                        std::chrono::milliseconds patience, bool take_over) {
  const bool again = held_ == name;
  if (again) {
    // The server may not have noticed that these connections are lost, and keeps their locks.
    end_backends(connection, run_, list_text(live_pids()));
    const std::optional<Holder> holder = find_holder(connection, name);
    if (holder && holder->run == run_ &&
        std::ranges::count(live_pids(), std::to_string(holder->pid)) > 0) {
      return true;
    }
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const std::string attempt = fmt::format("SELECT pg_try_advisory_lock({})", lock_key(name));
  while (!connection.run(attempt).boolean(0, 0)) {
    const std::optional<Holder> holder = find_holder(connection, name);
    const bool is_anothers = holder && holder->run != run_;
    if (is_anothers && take_over && !again) {
      end_backends(connection, holder->run, "{}");
    } else if (is_anothers && (again || std::chrono::steady_clock::now() >= deadline)) {
      return false;
    }
    if (std::chrono::steady_clock::now() >= deadline + kLongestExit) {
      return false;
    }
    std::this_thread::sleep_for(kRetryInterval);
  }
  held_ = name;
  holder_pid_ = connection.pid();
  return true;
}

void PipelineLock::release(ConnectionPool& pool) {
  const std::string name = std::exchange(held_, {});
  std::vector<std::string> pids = live_pids();
  if (name.empty() || std::erase(pids, std::to_string(holder_pid_)) == 0) {
    return;
  }
  std::vector<Lease> leases;
  while (leases.size() <= pids.size()) {
    Connection& connection = *leases.emplace_back(pool.lease());
    if (connection.pid() == holder_pid_) {
      connection.run(fmt::format("SELECT pg_advisory_unlock({})", lock_key(name)));
      return;
    }
  }
  // A writer still has that connection, and can commit nothing more.
  leases.back()->run(
      fmt::format("SELECT pg_terminate_backend({}, {})", holder_pid_, kLongestExit.count()));
}

bool PipelineLock::is_held_by_another(Connection& connection, const std::string& name) const {
  const std::optional<Holder> holder = find_holder(connection, name);
  return holder && holder->run != run_;
}

}  // namespace rowtide::postgres
