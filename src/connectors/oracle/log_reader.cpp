#include "connectors/oracle/log_reader.h"

#include "connectors/oracle/log_events.h"

namespace rowtide::oracle {
namespace {

using What = LogEvent::What;

class RedoReader final : public LogReader {
 public:
  RedoReader(const LogAccess& access, MiningState& state, const Capture& capture,
             const Position& after)
      : tables_(access, capture),
        miner_(access, state, tables_, capture, after),
        events_(access, tables_) {}

  const LogEvent& next(std::chrono::milliseconds patience) override {
    if (!in_transaction_) {
      return begin(patience);
    }
    while (!events_.next(event_)) {
      commits_.transactions[current_].reset();
      if (++current_ == commits_.transactions.size()) {
        in_transaction_ = false;
        return boundary(What::Commit);
      }
      begin_events();
    }
    return event_;
  }

  // Oracle keeps its logs by its own rules.
  void acknowledge(const std::string& /*position*/) override {}

 private:
  const LogEvent& begin(std::chrono::milliseconds patience) {
    std::optional<Commits> found = miner_.next(patience);
    if (!found) {
      return event_ = {};
    }
    commits_ = std::move(*found);
    position_ = commits_.position.text();
    if (commits_.transactions.empty()) {
      return boundary(What::Commit);
    }
    in_transaction_ = true;
    current_ = 0;
    begin_events();
    return boundary(What::Begin);
  }

  void begin_events() {
    events_.begin(*commits_.transactions[current_], commits_.position.committed);
  }

  const LogEvent& boundary(What what) {
    return event_ = {.what = what, .position = position_, .commit_micros = commits_.micros};
  }

  MinedTables tables_;
  Miner miner_;
  TransactionEvents events_;
  Commits commits_;
  std::size_t current_ = 0;
  bool in_transaction_ = false;
  std::string position_;
  LogEvent event_;
};

}  // namespace

std::unique_ptr<LogReader> open_log_reader(const LogAccess& access, MiningState& state,
                                           const Capture& capture, const Position& after) {
  return std::make_unique<RedoReader>(access, state, capture, after);
}

}  // namespace rowtide::oracle
