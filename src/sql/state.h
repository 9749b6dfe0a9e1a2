// `_rowtide_state` and `_rowtide_runs`, and the epoch that fences off an earlier run.
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "core/target.h"
#include "sql/connection.h"

namespace rowtide::sql {

inline constexpr const char* kStateTable = "_rowtide_state";
inline constexpr const char* kRunsTable = "_rowtide_runs";
inline constexpr const char* kEpochSection = "_epoch";

// One for each Target, safe for several threads. The methods match Target's. All but create() need
// the tables to exist, and all but send_commit_records() need a connection with no transaction
// open, and wait. Locks are the connector's business.
class State {
 public:
  // `schema` may be empty.
  explicit State(std::string schema = {}) : schema_(std::move(schema)) {}

  // Makes the tables that are missing.
  void create(Connection& connection) const;

  // Once the pipeline's lock is held. Waits for commits in flight. Throws Fenced if this object
  // has held the pipeline before and another has raised its epoch since.
  void raise_epoch(Connection& connection, const std::string& pipeline);

  // As it is stored in kEpochSection; empty unless this object has raised it.
  std::string raised_epoch() const { return epoch().value; }

  // Target::release(): lets a later raise_epoch() start afresh.
  void forget_epoch();

  // Inside a writer's transaction, without waiting: checks the epoch and stores the records.
  void send_commit_records(Connection& connection, const std::vector<StateRecord>& records) const;

  std::vector<StoredRecord> read(Connection& connection, const std::string& pipeline,
                                 const std::string& section) const;
  void store(Connection& connection, const std::string& pipeline,
             const std::vector<StateRecord>& records) const;
  void erase(Connection& connection);

  // `setting`, if any, is sent first in the transaction, to make its commit cheaper.
  void store_run(Connection& connection, const std::string& pipeline, const RunRecord& run,
                 int keep, const std::string& setting = {}) const;
  std::vector<RunRecord> read_runs(Connection& connection, const std::string& pipeline,
                                   int limit) const;

 private:
  // The number rises with each acquisition. The token is this hold's own, so that an epoch which
  // was erased and counted up again is still another one.
  struct Epoch {
    std::string pipeline;
    std::string token;
    std::string value;  // "NUMBER:TOKEN", once stored.
  };

  Epoch epoch() const;
  std::string state_table(const Dialect& dialect) const;
  std::string runs_table(const Dialect& dialect) const;
  void send_fence(Connection& connection, const Epoch& held) const;
  void send_records(Connection& connection, const std::string& pipeline,
                    const std::vector<StateRecord>& records) const;

  std::string schema_;
  mutable std::mutex mutex_;
  Epoch epoch_;
};

}  // namespace rowtide::sql
