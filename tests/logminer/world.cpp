#include "tests/logminer/world.h"

#include <fmt/core.h>

#include <array>

namespace rowtide::logminer {
namespace {

using What = LogEvent::What;

constexpr int kMostInterruptions = 200;
constexpr std::int64_t kKeys = 12;

std::string line_of(Row row) {
  std::string line;
  for (const Cell& cell : row) {
    line += " " + spelled(cell);
  }
  return line;
}

std::string line_of(const LogEvent& event, const Capture& capture) {
  static constexpr std::array kNames{"",       "",         "insert", "update",
                                     "delete", "truncate", "schema", "unknown"};
  return fmt::format("{} {}{}{}{}", kNames.at(static_cast<std::size_t>(event.what)),
                     capture.tables.at(event.table).name.table, line_of(event.before),
                     event.what == What::Update ? " ->" : "", line_of(event.after));
}

// A row or a key that another transaction has touched.
bool is_locked(const Database& database, const Transaction& own, const Change& wanted) {
  const auto same_key = [&](const auto& row) {
    return row && wanted.after && wanted.table != "TALLY" &&
           row->front().redo == wanted.after->front().redo;
  };
  for (const auto& [xid, transaction] : database.open) {
    for (const Change& change : transaction.changes) {
      if (xid != own.xid && change.table == wanted.table &&
          (change.address == wanted.address || same_key(change.before) || same_key(change.after))) {
        return true;
      }
    }
  }
  return std::ranges::any_of(database.seen_by(own, wanted.table), [&](const auto& row) {
    return row.first != wanted.address && same_key(row.second);
  });
}

void change_a_row(Database& database, Transaction& transaction) {
  Dice& dice = database.dice;
  const auto& [name, stored] = dice.among(database.tables);
  const Rows rows = database.seen_by(transaction, name);
  Change change{name};
  Data row(stored.table.columns.size());
  if (!rows.empty() && !dice.one_in(3)) {
    std::tie(change.address, change.before) = dice.among(rows);
    row = *change.before;
  }
  for (std::size_t at = 0; at < row.size(); ++at) {
    const Column& column = stored.table.columns[at];
    if (!change.before || dice.one_in(3)) {
      row[at] = column.name == "ID" ? integer(dice.below(kKeys)) : random_datum(column, dice);
    }
  }
  change.after = change.before && dice.one_in(4) ? nullptr : std::make_shared<Data>(row);
  if (is_locked(database, transaction, change)) {
    return;
  }
  if (!change.before) {
    database.insert(transaction, name, row);
  } else if (change.after) {
    database.update(transaction, name, change.address, row);
  } else {
    database.remove(transaction, name, change.address);
  }
}

// Another PDB has its own undo, so the same XID, and a table of the same name.
void work_next_door(Database& database, const Transaction& twin) {
  database.write({.code = 1,
                  .xid = twin.xid,
                  .table = "NOTES",
                  .sql = R"(insert into "APP"."NOTES"("ID","NOTE") values ('99','foreign'))",
                  .container = "OTHER"});
  database.write({.code = 7, .xid = twin.xid, .container = "OTHER"});
}

void take_a_step(Database& database) {
  Dice& dice = database.dice;
  const auto thread = static_cast<int>(dice.below(database.threads.size()));
  if (database.open.empty() || (database.open.size() < 4 && dice.one_in(4))) {
    database.begin(thread);
    return;
  }
  Transaction& transaction = dice.among(database.open).second;
  const std::int64_t choice = dice.below(40);
  if (choice < 6) {
    database.commit(transaction);
    if (!database.open.empty() && dice.one_in(3)) {
      database.commit(dice.among(database.open).second, true);
    }
  } else if (choice < 7) {
    database.roll_back(transaction);
  } else if (choice < 10) {
    database.roll_back_to(transaction, dice.below(transaction.changes.size() + 1));
  } else if (choice < 12) {
    database.switch_log(thread, dice.below(2) * 50);
  } else if (choice < 13) {
    work_next_door(database, transaction);
  } else {
    change_a_row(database, transaction);
  }
}

}  // namespace

World::World(std::uint64_t seed, int threads) : database(seed, threads) {
  const Column id = column("ID", "NUMBER(10)");
  const Column note = column("NOTE", "VARCHAR2(4000)");
  database.create("NOTES", {id, note});
  database.create("OTHER", {id, note});
  database.create("DOCS", {id, column("TITLE", "VARCHAR2(4000)"), column("BODY", "CLOB")});
  database.create("TALLY", {column("N", "NUMBER(10)"), column("M", "NUMBER(10)")});
  database.create(
      "ITEMS", {id, note, column("name, and = more", "NVARCHAR2(2000)"), column("AMOUNT", "NUMBER"),
                column("RATIO", "BINARY_FLOAT"), column("DAY", "DATE"),
                column("AT", "TIMESTAMP(9)"), column("ZONED", "TIMESTAMP(9) WITH TIME ZONE"),
                column("HERE", "TIMESTAMP(9) WITH LOCAL TIME ZONE"), column("BIN", "RAW(20)"),
                column("SPAN", "INTERVAL DAY(2) TO SECOND(6)")});
  start = log.pin(capture());
}

Capture World::capture() const {
  Capture made{"id"};
  for (const auto& [name, stored] : database.tables) {
    if (name != "OTHER") {
      made.tables.push_back(stored.table);
    }
  }
  return made;
}

void World::work(int steps) {
  for (int step = 0; step < steps; ++step) {
    take_a_step(database);
  }
}

std::vector<Delivered> World::read(const std::string& from, std::string end) {
  end = end.empty() ? log.end() : end;
  const Capture tables = capture();
  std::vector<Delivered> delivered;
  std::unique_ptr<LogReader> reader;
  Lines lines;
  for (position = from; !reader || !log.reached(position, end);) {
    try {
      reader = reader ? std::move(reader) : log.open(tables, position);
      const LogEvent& event = reader->next(std::chrono::milliseconds(5));
      if (event.what == What::Commit) {
        EXPECT_GT(scn_of(std::string(event.position)), scn_of(position));
        position = event.position;
        if (!lines.empty()) {
          delivered.push_back({position, event.commit_micros, std::exchange(lines, {})});
        }
      } else if (event.what > What::Begin) {
        lines.push_back(line_of(event, tables));
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Transient || ++interruptions > kMostInterruptions) {
        throw;
      }
      reader.reset();
      lines.clear();
    }
  }
  return delivered;
}

Lines World::read_lines(const std::string& from) {
  Lines lines;
  for (const Delivered& each : read(from)) {
    lines.insert(lines.end(), each.lines.begin(), each.lines.end());
  }
  return lines;
}

Scn scn_of(const std::string& position) {
  return std::stoll(position);
}

std::string line_of(const Data& row) {
  std::string line;
  for (const Datum& datum : row) {
    line += " " + spelled(datum.value.cell());
  }
  return line;
}

std::string failure(ErrorKind kind, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.kind() == kind ? error.what() : "an error of another kind";
  }
  return "no error";
}

}  // namespace rowtide::logminer
