// One pipeline between a simulated source and target, run again and again under faults.
#pragma once

#include "engine/engine.h"
#include "tests/simulator/memory_target.h"
#include "tests/simulator/source_server.h"

namespace rowtide::simulator {

struct Scenario {
  TableOptions options;
  SourceTraits source;
  bool transactional = true;
  // Positions get lost, tables are copied again, and repairs are made.
  bool upheavals = false;
  bool rivals = false;  // A second run sometimes takes over.
};

// A pipeline in this mode, with everything else left to chance.
Scenario random_scenario(Fate& fate, Mode mode);

// Throughout, it requires that a run fails only if it was disturbed, and that one which succeeds
// while the source stands still leaves the target in step.
class Simulation {
 public:
  Simulation(Fate& fate, Scenario scenario);

  // Some of the source's activity, then a command that faults may befall.
  void episode();

  // Lets the source come to rest and syncs undisturbed, as often as a `limit` makes necessary.
  void settle();

  // Undisturbed.
  SyncReport sync();
  VerifyReport verify(bool repair);

  // The rows that the pipeline selects, and those that the target has in their place: sorted, with
  // the source's present columns, and each led by its table's name.
  std::vector<std::string> source_rows() const;
  std::vector<std::string> target_rows() const;

  void require_in_step();

  SourceServer& source() { return source_; }
  TargetServer& target() { return target_; }

 private:
  using Command = std::function<SyncReport(const Job&)>;

  struct Outcome {
    SyncReport report;
    bool complete = false;
  };

  Outcome run(const Command& command, const Hazards& hazards, bool take_over = false);
  Hazards random_hazards();
  void upheaval(const Hazards& hazards);
  void sync_and_check(const Hazards& hazards);

  Fate& fate_;
  Scenario scenario_;
  Pipeline pipeline_;
  Tuning tuning_;
  SourceServer source_;
  TargetServer target_;
  bool ever_complete_ = false;
};

// For messages.
std::string difference(const std::vector<std::string>& wanted,
                       const std::vector<std::string>& found);

}  // namespace rowtide::simulator
