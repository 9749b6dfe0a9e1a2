// A run that holds the pipeline: takes it, gives every table its turns, and retries what may pass.
//
// After any failure the run reads its state from the target again and plans afresh, so it never has
// to know whether a commit whose reply was lost has landed.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/journal.h"
#include "engine/survey.h"
#include "engine/turn.h"

namespace rowtide {

class Run {
 public:
  // `request` is the command's own, taken with those that wait in the state. A rewind syncs
  // nothing.
  Run(const Job& job, const std::string& command, SyncOptions options,
      std::optional<Request> request = {});

  SyncReport run();

 private:
  // What the attempts at one round of turns have learnt.
  struct Round {
    std::set<std::string> concluded;
    std::map<std::string, Care> care;
    int failures = 0;
    int losses = 0;              // Of the position in the log.
    bool beside_stream = false;  // Log-mode tables are being streamed, so are not its business.
  };

  enum class Outcome : std::uint8_t { Complete, Again, Transient };

  void connect();
  void run_round(Round round);
  Outcome attempt(Round& round);
  Tables take_tables(const Survey& surveyed, Round& round);
  void take_requests(const Survey& surveyed, const std::vector<Request>& requests);
  Outcome review(const Tables& tables, Round& round);
  Outcome stream(const Pass& pass, const Tables& tables, const std::string& planned_at,
                 Round& round);
  bool between_transactions(const Tables& tables);
  bool catalog_changed(const Tables& tables);
  void fail_log_tables(const Tables& tables, const Error& error, Round& round);

  const Job& job_;
  const SyncOptions options_;
  const bool is_sync_;  // And so must catch up, not just carry out a request.
  std::optional<Request> request_;
  Journal journal_;
  Endpoints endpoints_;
  PipelineState state_;
  Growth growth_;
  bool holds_ = false;
  bool ever_held_ = false;
  bool ever_attempted_ = false;  // A request to stop that is older was meant for another run.
  bool has_rejects_table_ = false;

  bool polls_ = false;  // Some tables are not in log mode.
  bool streamed_ = false;
  Care stream_care_;
  std::string careful_until_;
  Stopwatch since_poll_;
  Stopwatch since_catalog_;
  Stopwatch since_progress_;
};

}  // namespace rowtide
