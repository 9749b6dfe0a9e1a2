// The log-mode part of a run: opens streams, and decides what follows when one ends.
#pragma once

#include <functional>
#include <string>

#include "engine/run_context.h"
#include "engine/turn.h"

namespace rowtide {

class LogRun {
 public:
  // While following, `poll` is called between transactions, for the tables in other modes.
  LogRun(RunContext& run, std::function<void()> poll) : run_(run), poll_(std::move(poll)) {}

  // Streams tables whose first copy is complete. True once it has caught up or, when following,
  // once requests or the catalog call for a new plan; false if a new attempt is to be made at once.
  // Throws Transient for an attempt after a pause, and anything else to end the run.
  bool stream(const Pass& pass, const Tables& tables, const std::string& planned_at);

  // Whether a stream has got anywhere since the last call.
  bool take_progress() { return std::exchange(progressed_, false); }

  // How the tables' comparisons beside the stream are to be written.
  const Care& care() const { return care_; }

  // One position serves them all, so one table's failure stops every table in the log.
  [[noreturn]] void fail(const Tables& tables, const Error& error);

 private:
  using Duration = std::chrono::steady_clock::duration;

  bool recover(const Tables& tables, const Error& error);
  void heal(const Error& loss);
  bool compare_instead(const Pass& pass, const std::string& label);
  bool between_transactions(const Tables& tables);
  bool catalog_changed(const Tables& tables);

  RunContext& run_;
  std::function<void()> poll_;
  Care care_;
  std::string careful_until_;
  int losses_ = 0;
  bool progressed_ = false;
  Stopwatch since_catalog_;
  Duration catalog_rest_{0};
};

}  // namespace rowtide
