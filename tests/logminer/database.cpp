#include "tests/logminer/database.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"

namespace rowtide::logminer {
namespace {

constexpr std::size_t kInlineLob = 100;

std::string row_id(std::int64_t address) {
  return fmt::format("AAAR7x{:012}", address);
}

std::string name_of(const std::string& table) {
  return fmt::format(R"("APP"."{}")", table);
}

bool is_lob(const Column& column) {
  return column.type.native == "CLOB";
}

bool differs(const Change& change, std::size_t at) {
  return !change.before || (*change.before)[at].redo != (*change.after)[at].redo;
}

void change_rows(Rows& rows, const Change& change) {
  if (change.after) {
    rows[change.address] = change.after;
  } else {
    rows.erase(change.address);
  }
}

}  // namespace

Database::Database(std::uint64_t seed, int thread_count)
    : dice(seed), threads(thread_count, {{{.first = scn}}, scn}) {}

void Database::create(const std::string& name, const std::vector<Column>& columns) {
  StoredTable& stored = tables[name] = {{{"APP", name}, columns}, 70'000 + ++addresses_};
  if (columns[0].name == "ID") {
    stored.table.key = {"ID"};
    stored.table.columns[0].nullable = false;
  }
}

void Database::write(Redo row, int thread, bool at_same_scn) {
  row.scn = at_same_scn ? scn : ++scn;
  row.thread = thread + 1;
  row.sequence = static_cast<int>(threads[thread].logs.size());
  redo.push_back(std::move(row));
}

void Database::flush() {
  ++scn;
  for (Thread& thread : threads) {
    thread.written = thread.open && !thread.stalled ? scn : thread.written;
  }
}

void Database::switch_log(int thread, Scn jump) {
  Thread& switching = threads[thread];
  switching.logs.back().next = ++scn;
  switching.logs.back().archive = Log::Archive::Kept;
  switching.logs.push_back({.first = scn += jump});
  switching.written = scn;
}

// Slots are used again as soon as they are free.
Transaction& Database::begin(int thread) {
  std::uint64_t slot = 1;
  while (std::ranges::any_of(open, [&](const auto& each) { return each.first >> 32 == slot; })) {
    ++slot;
  }
  const std::uint64_t xid = slot << 32 | ++sequences_;
  write({6, xid}, thread);
  return open[xid] = {xid, thread, scn};
}

Rows Database::seen_by(const Transaction& transaction, const std::string& table) const {
  Rows rows = tables.at(table).latest();
  for (const Change& change : transaction.changes) {
    if (change.table == table) {
      change_rows(rows, change);
    }
  }
  return rows;
}

std::int64_t Database::insert(Transaction& transaction, const std::string& table, const Data& row) {
  apply(transaction, {table, ++addresses_, nullptr, std::make_shared<Data>(row)});
  return addresses_;
}

void Database::update(Transaction& transaction, const std::string& table, std::int64_t address,
                      const Data& row) {
  apply(transaction,
        {table, address, seen_by(transaction, table).at(address), std::make_shared<Data>(row)});
}

void Database::remove(Transaction& transaction, const std::string& table, std::int64_t address) {
  apply(transaction, {table, address, seen_by(transaction, table).at(address), nullptr});
}

std::string Database::condition(const std::string& table, const Data& row) const {
  std::vector<std::string> terms;
  const StoredTable& stored = tables.at(table);
  for (std::size_t at = 0; at < row.size(); ++at) {
    const Column& column = stored.table.columns[at];
    if (!is_lob(column) && !column.generated && (stored.logs_all_columns || at > 0)) {
      terms.push_back(fmt::format(R"("{}" {})", column.name,
                                  row[at].redo == "NULL" ? "IS NULL" : "= " + row[at].redo));
    }
  }
  return " where " + join(terms, " and ");
}

// A LOB, if there is one, is the last column.
void Database::apply(Transaction& transaction, const Change& change) {
  transaction.changes.push_back(change);
  const std::vector<Column>& columns = tables.at(change.table).table.columns;
  if (change.after && is_lob(columns.back()) && differs(change, columns.size() - 1) &&
      !change.after->back().value.is_null()) {
    write_lob(transaction, change, change.after->back());
  } else {
    write_row(transaction, change);
  }
}

void Database::write_row(const Transaction& transaction, const Change& change) {
  const std::vector<Column>& columns = tables.at(change.table).table.columns;
  Redo row{change.after ? (change.before ? 3 : 1) : 2, transaction.xid, change.table, "",
           row_id(change.address)};
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (std::size_t at = 0; change.after && at < columns.size(); ++at) {
    const Datum& datum = (*change.after)[at];
    const bool is_written = is_lob(columns[at]) && !datum.value.is_null();
    if (!columns[at].generated && (differs(change, at) || at == 1)) {
      names.push_back('"' + columns[at].name + '"');
      values.push_back((change.before ? names.back() + " = " : "") +
                       (is_written ? "EMPTY_CLOB()" : datum.redo));
      row.row_id = is_written ? kNoRowId : row.row_id;
    }
  }
  const std::string table = name_of(change.table);
  row.sql = row.code == 1   ? fmt::format("insert into {}({}) values ({})", table, join(names, ","),
                                          join(values, ","))
            : row.code == 2 ? "delete from " + table
                            : fmt::format("update {} set {}", table, join(values, ", "));
  if (change.before) {
    row.sql += condition(change.table, *change.before);
    row.sql += dice.one_in(3) ? fmt::format(" and ROWID = '{}'", row.row_id) : "";
  }
  row.sql += dice.one_in(2) ? ";" : "";
  write(row, transaction.thread);
}

void Database::write_lob(const Transaction& transaction, const Change& change, const Datum& lob) {
  const std::string table = name_of(change.table);
  const auto add = [&](int code, const std::string& sql, const std::string& address = kNoRowId) {
    write({code, transaction.xid, change.table, sql, address}, transaction.thread);
  };
  const std::string piece = "buf_c := 'abc'; dbms_lob.write(loc_c, 3, 1, buf_c);";
  const bool is_small = lob.redo.size() <= kInlineLob && !dice.one_in(3);
  if (!is_small && dice.one_in(4)) {  // A BasicFile: no locator, and ahead of its row.
    add(10, piece);
    write_row(transaction, change);
    return;
  }
  bool only_the_lob = true;
  for (std::size_t at = 0; at + 1 < change.after->size(); ++at) {
    only_the_lob = only_the_lob && !differs(change, at);
  }
  if (!only_the_lob) {
    write_row(transaction, change);
  }
  const std::string where = condition(change.table, *change.after);
  if (is_small) {
    add(3, fmt::format(R"(update {} set "BODY" = {}{};)", table, lob.redo, where),
        row_id(change.address));
    return;
  }
  add(9, fmt::format("DECLARE \n loc_c CLOB; \n buf_c VARCHAR2(6174); \nBEGIN\n select \"BODY\""
                     " into loc_c from {}{} for update;",
                     table, where));
  add(10, piece);
  add(11, "dbms_lob.trim(loc_c, 3);");
}

std::uint64_t Database::vague_xid(const Transaction& transaction) {
  return transaction.xid | (dice.one_in(3) ? 0xFFFF'FFFF : 0);
}

void Database::roll_back_to(Transaction& transaction, std::size_t savepoint) {
  for (; transaction.changes.size() > savepoint; transaction.changes.pop_back()) {
    const Change& change = transaction.changes.back();
    const int code = change.after ? (change.before ? 3 : 2) : 1;
    write({code, vague_xid(transaction), change.table, "delete from " + name_of(change.table),
           row_id(change.address), true},
          transaction.thread);
  }
}

void Database::roll_back(Transaction& transaction) {
  roll_back_to(transaction, 0);
  write({36, vague_xid(transaction)}, transaction.thread);
  forget(transaction);
}

void Database::forget(Transaction& transaction) {
  open.erase(std::uint64_t{transaction.xid});
}

void Database::commit(Transaction& transaction, bool at_same_scn) {
  write({7, transaction.xid}, transaction.thread, at_same_scn);
  for (const Change& change : transaction.changes) {
    StoredTable& stored = tables.at(change.table);
    change_rows(stored.states.try_emplace(scn, stored.latest()).first->second, change);
  }
  commits.push_back({scn, transaction.changes});
  forget(transaction);
}

void Database::put(const std::string& table, const Data& row) {
  Transaction& transaction = begin();
  insert(transaction, table, row);
  commit(transaction);
}

StoredTable& Database::ddl(const std::string& table, const std::string& statement) {
  Transaction& transaction = begin();
  write({5, transaction.xid, table, statement});
  commit(transaction, true);
  return tables.at(table);
}

void Database::truncate(const std::string& table) {
  StoredTable& stored = ddl(table, "truncate /* all */ table " + table);
  stored.states[scn] = {};
}

void Database::add_column(const std::string& table, const Column& column, const Datum& value) {
  StoredTable& stored = ddl(table, fmt::format("alter table {} add {} int", table, column.name));
  Rows rows = stored.latest();
  for (auto& [address, row] : rows) {
    Data wider = *row;
    wider.push_back(value);
    row = std::make_shared<Data>(wider);
  }
  stored.table.columns.push_back(column);
  stored.states[stored.altered = scn] = rows;
}

}  // namespace rowtide::logminer
