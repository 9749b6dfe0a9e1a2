// The replication slot that keeps a pipeline's part of the log.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/log_message.h"

namespace rowtide::postgres {

struct NewSlot {
  Lsn position = 0;
  std::string snapshot;  // A temporary slot's; it lasts until the connection's next command.
};

// On a Purpose::Replicate connection. The server first waits for open transactions to end.
NewSlot create_slot(Connection& replication, const std::string& name, bool temporary,
                    const std::stop_token& stop);

// Rowtide's own, or one that the user named, which is never dropped or taken from another client.
class Slot {
 public:
  struct State {
    std::string unsuitable;  // Why it can never serve this pipeline; empty if it can.
    bool is_invalid = false;
    int reader_pid = 0;
    Lsn confirmed = 0;
    bool is_standby = false;
    Lsn log_end = 0;
    std::int64_t retained_bytes = 0;
  };

  Slot(Connection& connection, std::string name, bool is_own)
      : connection_(connection), name_(std::move(name)), is_own_(is_own) {}

  const std::string& name() const { return name_; }
  bool is_own() const { return is_own_; }

  // Nothing if it does not exist.
  std::optional<State> state();

  std::vector<Problem> problems();

  // Throws PositionLost unless it holds all that follows `position`.
  void check_holds(Lsn position);

  // The same, once the slot is free.
  void claim(Lsn position);

  // Makes claim() refuse every position so far, for when the log has missed changes.
  void forget();

  // False if there was nothing of Rowtide's own to drop.
  bool drop();

 private:
  std::optional<State> state_once_free();

  Connection& connection_;
  std::string name_;
  bool is_own_;
};

}  // namespace rowtide::postgres
