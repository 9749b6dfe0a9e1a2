// The engine against simulated databases, under faults that a seed decides.
//
//   ROWTIDE_SIMULATOR_SEEDS       how many seeds each test tries
//   ROWTIDE_SIMULATOR_FIRST_SEED  where they start
//   ROWTIDE_SIMULATOR_TRACE       if set, print every call, fault, row and commit
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "core/convert.h"
#include "core/log.h"
#include "core/text.h"
#include "tests/simulator/simulation.h"

namespace rowtide::simulator {
namespace {

constexpr std::uint64_t kDefaultSeeds = 70;
constexpr int kEpisodes = 8;
constexpr int kMostFailuresShown = 5;

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

void for_each_seed(const std::function<void(Fate&)>& story) {
  const bool tracing = std::getenv("ROWTIDE_SIMULATOR_TRACE") != nullptr;
  log::set_level(tracing ? log::Level::Debug : log::Level::Off);
  const std::uint64_t first = setting("ROWTIDE_SIMULATOR_FIRST_SEED", 1);
  const std::uint64_t end = first + setting("ROWTIDE_SIMULATOR_SEEDS", kDefaultSeeds);
  int failures = 0;
  for (std::uint64_t seed = first; seed < end && failures < kMostFailuresShown; ++seed) {
    Fate fate(seed, tracing);
    try {
      story(fate);
    } catch (const std::exception& error) {
      fate.require(false, fmt::format("an exception escapes: {}", error.what()));
    }
    if (!fate.first_violation().empty()) {
      ++failures;
      ADD_FAILURE() << "seed " << seed << ": " << fate.first_violation()
                    << "\nReplay with ROWTIDE_SIMULATOR_FIRST_SEED=" << seed
                    << " ROWTIDE_SIMULATOR_SEEDS=1 ROWTIDE_SIMULATOR_TRACE=1";
    }
  }
}

void live_through_faults(Simulation& simulation) {
  for (int i = 0; i < kEpisodes; ++i) {
    simulation.episode();
  }
  simulation.settle();
}

Mode any_mode(Fate& fate) {
  return fate.among({Mode::Full, Mode::Cursor, Mode::Log});
}

// With none of the events after which a table is copied again.
Scenario steady_scenario(Fate& fate, Mode mode) {
  Scenario scenario = random_scenario(fate, mode);
  scenario.upheavals = false;
  scenario.source.schema_changes = false;
  return scenario;
}

void mirror(Fate& fate, Mode mode) {
  Simulation simulation(fate, random_scenario(fate, mode));
  live_through_faults(simulation);
  for (const TableReport& table : simulation.sync().tables) {
    fate.require(table.mode == Mode::Full || table.rows.written + table.rows.deleted == 0,
                 "a run with nothing new rewrites rows");
  }
  simulation.require_in_step();
}

TEST(Simulator, FullModeLeavesTheSourcesRows) {
  for_each_seed([](Fate& fate) { mirror(fate, Mode::Full); });
}

TEST(Simulator, CursorModeLeavesTheSourcesRows) {
  for_each_seed([](Fate& fate) { mirror(fate, Mode::Cursor); });
}

TEST(Simulator, LogModeLeavesTheSourcesRows) {
  for_each_seed([](Fate& fate) { mirror(fate, Mode::Log); });
}

// A row whose key changes keeps its body, so the old row must go before the new one comes.
TEST(Simulator, AUniqueIndexOnTheTargetStopsNothing) {
  for_each_seed([](Fate& fate) {
    Scenario scenario = random_scenario(fate, any_mode(fate));
    scenario.transactional = true;
    Simulation simulation(fate, scenario);
    simulation.settle();
    simulation.target().store.at("items").unique_column = "body";
    live_through_faults(simulation);
  });
}

TEST(Simulator, ALimitLosesNothing) {
  for_each_seed([](Fate& fate) {
    Scenario scenario = random_scenario(fate, Mode::Cursor);
    scenario.options.limit = 1 + fate.below(6);
    scenario.source.keyless_table = false;
    Simulation simulation(fate, scenario);
    live_through_faults(simulation);
  });
}

// The target itself notes the removal of a row.
TEST(Simulator, NothingRemovesARowFromAnArchive) {
  for_each_seed([](Fate& fate) {
    Scenario scenario = random_scenario(fate, any_mode(fate));
    if (scenario.options.mode != Mode::Full && fate.one_in(3)) {
      scenario.options.write = WriteStrategy::Append;
    } else {
      scenario.options.deletes = fate.among({Deletes::Keep, Deletes::Soft});
    }
    scenario.upheavals = true;
    scenario.source.keyless_table = false;
    Simulation simulation(fate, scenario);
    live_through_faults(simulation);
  });
}

// How often the history holds each write, by its revision.
std::map<std::int64_t, int> count_revisions(const Store& target) {
  std::map<std::int64_t, int> counts;
  for (const auto& [name, stored] : target) {
    for (const Record& row : stored.rows) {
      if (lower(to_text(field(*row, "_rowtide_op"))) != "delete") {
        ++counts[field(*row, kRevisionColumn).integer];
      }
    }
  }
  return counts;
}

void append(Fate& fate, Mode mode) {
  Scenario scenario = steady_scenario(fate, mode);
  scenario.options.write = WriteStrategy::Append;
  scenario.source.keyless_table = false;
  // Without transactions, an overtaken poll's last batch can land after its rival has appended it.
  scenario.rivals = scenario.rivals && (scenario.transactional || mode == Mode::Log);
  Simulation simulation(fate, scenario);
  simulation.episode();
  simulation.settle();
  const auto& log = simulation.source().log();
  const std::size_t copied = log.size();
  live_through_faults(simulation);

  const std::map<std::int64_t, int> counts = count_revisions(simulation.target().store);
  for (const auto& [revision, count] : counts) {
    fate.require(count == 1, fmt::format("revision {} is appended {} times", revision, count));
  }
  for (std::size_t i = copied; mode == Mode::Log && i < log.size(); ++i) {
    for (const Change& change : log[i]) {
      if (change.after && passes(*change.after, scenario.options.where.value_or(""))) {
        const std::int64_t revision = field(*change.after, kRevisionColumn).integer;
        fate.require(counts.contains(revision), fmt::format("revision {} is lost", revision));
      }
    }
  }
}

TEST(Simulator, AppendingByCursorRepeatsNoVersion) {
  for_each_seed([](Fate& fate) { append(fate, Mode::Cursor); });
}

TEST(Simulator, AppendingFromTheLogHoldsEveryChangeOnce) {
  for_each_seed([](Fate& fate) { append(fate, Mode::Log); });
}

TEST(Simulator, AReaderNeverSeesPartOfASourceTransaction) {
  for_each_seed([](Fate& fate) {
    Scenario scenario = steady_scenario(fate, Mode::Log);
    // A row that enters a filter has its absent cells fetched from the source as it is by then.
    scenario.options.where.reset();
    scenario.transactional = true;
    Simulation simulation(fate, scenario);
    simulation.episode();
    simulation.settle();
    std::set<std::vector<std::string>> states{simulation.source_rows()};
    simulation.source().after_commit = [&] { states.insert(simulation.source_rows()); };
    simulation.target().after_commit = [&] {
      fate.require(states.contains(simulation.target_rows()),
                   "the target shows rows that the source never had together");
    };
    live_through_faults(simulation);
  });
}

// Damages the table, and returns what a comparison must then find.
TableVerdict plant_differences(Fate& fate, StoredTable& stored) {
  TableVerdict planted;
  std::vector<Record> rows;
  for (const Record& row : stored.rows) {
    Fields changed = *row;
    const std::int64_t choice = fate.below(12);
    if (choice == 0) {
      ++planted.missing;
      continue;
    }
    if (choice == 1) {
      changed["id"] = Value(Cell::of_int(1000 + planted.extra++));
      rows.push_back(row);
    } else if (choice == 2 && !stored.table.key.empty()) {
      changed["body"] = Value(field(*row, "body").is_null() ? Cell::of_text("") : Cell());
      ++planted.different;
    }
    rows.push_back(std::make_shared<const Fields>(changed));
  }
  stored.rows = std::move(rows);
  return planted;
}

std::string counts_of(const TableVerdict& verdict) {
  return fmt::format("{} missing, {} extra and {} different", verdict.missing, verdict.extra,
                     verdict.different);
}

TEST(Simulator, VerifyFindsExactlyThePlantedDifferencesAndRepairMendsThem) {
  for_each_seed([](Fate& fate) {
    Simulation simulation(fate, random_scenario(fate, any_mode(fate)));
    simulation.episode();
    simulation.settle();
    std::map<std::string, TableVerdict> planted;
    for (auto& [name, stored] : simulation.target().store) {
      planted[name] = plant_differences(fate, stored);
    }
    const VerifyReport report = simulation.verify(false);
    fate.require(report.tables.size() == planted.size(), "verify leaves out a table");
    for (const TableVerdict& found : report.tables) {
      const std::string wanted = counts_of(planted.at(found.name));
      fate.require(counts_of(found) == wanted, fmt::format("verify finds {} in {}, not {}",
                                                           counts_of(found), found.name, wanted));
    }
    simulation.verify(true);
    simulation.require_in_step();
    live_through_faults(simulation);
  });
}

}  // namespace
}  // namespace rowtide::simulator
