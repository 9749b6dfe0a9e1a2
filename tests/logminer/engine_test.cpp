// The whole way: simulated redo, the real mining code, the engine, and a SQLite file.
#include "engine/engine.h"

#include <algorithm>
#include <filesystem>

#include "connectors/sqlite/sqlite.h"
#include "core/convert.h"
#include "core/text.h"
#include "tests/logminer/world.h"

namespace rowtide::logminer {
namespace {

struct Replica : World {
  explicit Replica(std::uint64_t seed = 1, int threads = 1) : World(seed, threads) {
    std::filesystem::create_directory(folder);
    target = sqlite::open_target(Url("sqlite:" + folder + "/target.db"));
    pipeline.defaults.mode = Mode::Log;
  }
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica() { std::filesystem::remove_all(folder); }

  Job job() { return {pipeline, source, *target, observer, {}, false, {.first_backoff = {}}}; }

  // Returns the rows written, and expects the target to equal the source then.
  std::int64_t sync() {
    const SyncReport report = rowtide::sync(job(), {});
    EXPECT_EQ(report.error ? report.error->what() : "", std::string());
    std::int64_t written = 0;
    for (const TableReport& table : report.tables) {
      EXPECT_EQ(table.error ? table.error->what() : "", std::string());
      written += table.rows.written;
    }
    const VerifyReport verified = verify(job(), false);
    EXPECT_EQ(verified.tables.size(), database.tables.size());
    for (const auto& table : verified.tables) {
      EXPECT_EQ(table.error ? table.error->what() : "", std::string());
      EXPECT_EQ(table.rows, std::ssize(database.tables.at(table.name).latest())) << table.name;
      EXPECT_EQ(table.missing + table.extra + table.different, 0) << table.name;
    }
    return written;
  }

  const std::string folder = testing::TempDir() + "rowtide-" + random_hex(12);
  Pipeline pipeline{"replica"};
  Observer observer;
  std::unique_ptr<Target> target;
};

struct Engine : testing::Test, Replica {};

TEST(EngineOnRandomHistories, TheTargetEqualsTheSourceAfterEverySync) {
  for (int seed = 0; seed < 8 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Replica replica(seed, 1 + seed % 2);
    for (int round = 0; round < 4; ++round) {
      replica.work(100);
      // Without undo, LOBs are read as they are now.
      replica.database.undo_from = seed % 4 == 3 ? replica.database.scn : 0;
      replica.sync();
    }
  }
}

TEST_F(Engine, ATransactionSpansWindowsLogsAndRuns) {
  sync();
  Transaction& slow = database.begin();
  database.insert(slow, "TALLY", {integer(1), {}});
  database.put("TALLY", {integer(2), {}});
  EXPECT_EQ(sync(), 1);
  database.switch_log();
  database.switch_log();
  database.commit(slow);
  EXPECT_EQ(sync(), 1);
}

TEST_F(Engine, ATransactionThatIsOpenDuringTheCopyArrivesWhole) {
  Transaction& slow = database.begin();
  database.insert(slow, "TALLY", {integer(1), {}});
  database.put("TALLY", {integer(3), {}});
  EXPECT_EQ(sync(), 1);
  database.insert(slow, "TALLY", {integer(2), {}});
  database.commit(slow);
  EXPECT_EQ(sync(), 2);
}

TEST_F(Engine, WhatWasRolledBackLeavesNoTrace) {
  sync();
  Transaction& partly = database.begin();
  const auto address = database.insert(partly, "DOCS", {integer(1), {}, text("one")});
  database.update(partly, "DOCS", address, {integer(1), {}, text(std::string(9000, 'x'))});
  database.insert(partly, "DOCS", {integer(2), {}, text("two")});
  database.roll_back_to(partly, 1);
  database.commit(partly);
  Transaction& wholly = database.begin();
  database.insert(wholly, "DOCS", {integer(3), {}, text("three")});
  database.roll_back(wholly);
  EXPECT_EQ(sync(), 1);
}

TEST_F(Engine, TextIsUnchangedAtEveryStep) {
  database.create("WORDS", {column("V", "VARCHAR2(4000)"), column("N", "NVARCHAR2(2000)")});
  sync();
  for (const std::string& value : Lines{"it's", "end'", "é||ü", std::string(4000, '\'')}) {
    database.put("WORDS", {text(value), national("é||ü")});
    EXPECT_EQ(sync(), 1);
    const std::int64_t address = database.tables["WORDS"].latest().begin()->first;
    Transaction& updating = database.begin();
    database.update(updating, "WORDS", address, {text(value), national(value.substr(0, 2000))});
    database.commit(updating);
    sync();
    Transaction& deleting = database.begin();
    database.remove(deleting, "WORDS", address);
    database.commit(deleting);
    sync();
  }
}

TEST_F(Engine, ALongNameStopsTheRunBeforeTheCopy) {
  const std::string name(31, 'L');
  int scans = 0;
  server.before_statement = [&](const std::string& statement) { scans += statement == "scan"; };
  for (const auto& [table, field] : {std::pair<std::string, std::string>{name, "V"}, {"T", name}}) {
    database.create(table, {column("ID", "NUMBER(10)"), column(field, "DATE")});
    const std::string refusal = failure(ErrorKind::Configuration, [&] {
      if (const SyncReport report = rowtide::sync(job(), {}); report.error) {
        throw Error(*report.error);
      }
    });
    EXPECT_TRUE(mentions(refusal, "the name " + name));
    database.tables.erase(table);
  }
  EXPECT_EQ(scans, 0);
}

TEST_F(Engine, FollowsATruncateAndANewColumn) {
  database.put("NOTES", {integer(1), text("a")});
  sync();
  database.truncate("NOTES");
  database.put("NOTES", {integer(2), text("b")});
  sync();
  database.put("NOTES", {integer(3), text("c")});
  database.add_column("NOTES", column("MORE", "NUMBER(10)"), integer(7));
  database.put("NOTES", {integer(4), text("d"), integer(8)});
  sync();
}

TEST_F(Engine, HealsAfterALogWasDeleted) {
  work(60);
  sync();
  work(60);
  for (int count = 0; count < 3; ++count) {
    database.switch_log();
  }
  while (!database.open.empty()) {
    database.commit(database.open.begin()->second);
  }
  database.threads[0].logs.rbegin()[3].archive = Log::Archive::Deleted;
  EXPECT_GT(sync(), 0);
}

TEST_F(Engine, ACopyThatLosesItsUndoIsMadeAgainAtALaterScn) {
  work(100);
  int scans = 0;
  server.before_statement = [&](const std::string& statement) {
    if (statement == "scan" && ++scans <= 2) {
      work(30);
      database.undo_from = ++database.scn;
    }
  };
  pipeline.workers = 1;
  EXPECT_GT(sync(), 0);
}

}  // namespace
}  // namespace rowtide::logminer
