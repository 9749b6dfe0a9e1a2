// Random histories, read through the real mining code and held against what really happened.
#include <fmt/core.h>

#include <algorithm>

#include "tests/logminer/world.h"

namespace rowtide::logminer {
namespace {

using History = std::map<Scn, Lines>;

// DOCS is left out: its LOBs are read as of the commit, so only its state can be compared.
History truth(const Database& database, Scn after) {
  History history;
  for (const Commit& commit : database.commits) {
    for (const Change& change : commit.changes) {
      if (commit.scn > after && change.table != "OTHER" && change.table != "DOCS") {
        const bool updates = change.before && change.after;
        history[commit.scn].push_back(
            fmt::format("{} {}{}{}{}", updates ? "update" : (change.after ? "insert" : "delete"),
                        change.table, change.before ? line_of(*change.before) : "",
                        updates ? " ->" : "", change.after ? line_of(*change.after) : ""));
      }
    }
  }
  return history;
}

History heard(const std::vector<Delivered>& delivered) {
  History history;
  for (const Delivered& each : delivered) {
    for (const std::string& line : each.lines) {
      if (!line.starts_with("insert DOCS") && !line.starts_with("update DOCS") &&
          !line.starts_with("delete DOCS")) {
        history[scn_of(each.position)].push_back(line);
      }
    }
  }
  return history;
}

using Documents = std::map<std::int64_t, Lines>;

Documents documents_at(const Database& database, Scn scn) {
  Documents documents;
  for (const auto& [address, row] : database.tables.at("DOCS").at(scn)) {
    for (const Datum& datum : *row) {
      documents[row->front().value.cell().integer].push_back(spelled(datum.value.cell()));
    }
  }
  return documents;
}

void follow(Documents& documents, const LogEvent& event) {
  Lines row(3);
  const Row old = event.before.empty() ? event.after : event.before;
  if (const auto held = documents.extract(old[0].integer)) {
    row = held.mapped();
  }
  for (std::size_t at = 0; at < event.after.size(); ++at) {
    row[at] = event.after[at].is_absent() ? row[at] : spelled(event.after[at]);
    documents[event.after[0].integer] = row;
  }
}

TEST(History, EveryCommittedChangeArrivesOnceInOrderAndNothingElse) {
  for (int seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed, 1 + seed % 3);
    world.work(40);
    const std::string pinned = world.log.pin(world.capture());
    world.work(200);
    const History expected = truth(world.database, scn_of(pinned));
    ASSERT_GT(expected.size(), 3);
    ASSERT_EQ(heard(world.read(pinned)), expected);
  }
}

TEST(History, ReadingResumesAtEveryPosition) {
  for (int seed = 100; seed < 106; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed, 1 + seed % 2);
    world.work(150);
    const std::vector<Delivered> all = world.read(world.start);
    ASSERT_FALSE(all.empty());
    for (const Delivered& each : all) {
      ASSERT_EQ(heard(world.read(each.position)), truth(world.database, scn_of(each.position)));
    }
  }
}

TEST(History, NothingIsLostWhileTheDatabaseWorksBetweenStatementsAndFetchesFail) {
  int interruptions = 0;
  for (int seed = 200; seed < 225; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed, 1 + seed % 2);
    Dice& dice = world.database.dice;
    int steps = 250;
    world.server.before_statement = [&](const std::string&) {
      for (auto count = dice.below(4); count > 0 && steps-- > 0; --count) {
        world.work(1);
      }
    };
    world.server.before_fetch = [&] {
      if (dice.one_in(150)) {
        static constexpr std::array kCodes{310, 1368, 4036, 1343};
        dice.one_in(4) ? raise(3113, ErrorKind::Transient) : raise(dice.among(kCodes));
      }
    };
    const std::string pinned = world.log.pin(world.capture());
    world.position = pinned;
    History history;
    for (bool last = false; !last;) {
      last = steps <= 0;
      history.merge(heard(world.read(std::string(world.position))));
    }
    ASSERT_EQ(history, truth(world.database, scn_of(pinned)));
    interruptions += world.interruptions;
  }
  EXPECT_GT(interruptions, 20);
}

TEST(History, ATableWithLobsIsRightAfterEveryCommit) {
  for (int seed = 300; seed < 340; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed);
    std::erase_if(world.database.tables, [](const auto& table) { return table.first != "DOCS"; });
    world.work(200);
    const std::string end = world.log.end();
    const auto reader = world.log.open(world.capture(), world.start);
    Documents documents;
    for (std::string position = world.start; !world.log.reached(position, end);) {
      const LogEvent& event = reader->next(std::chrono::milliseconds(5));
      ASSERT_NE(event.what, LogEvent::What::Unknown);
      if (event.what == LogEvent::What::Commit) {
        position = event.position;
        ASSERT_EQ(documents, documents_at(world.database, scn_of(position)));
      } else if (event.what > LogEvent::What::Begin) {
        follow(documents, event);
      }
    }
  }
}

}  // namespace
}  // namespace rowtide::logminer
