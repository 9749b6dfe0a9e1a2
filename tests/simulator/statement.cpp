#include "tests/simulator/statement.h"

#include <algorithm>
#include <set>

#include "core/convert.h"
#include "core/row_hash.h"

namespace rowtide::simulator {
namespace {

// A hidden field of a history's rows.
constexpr const char* kWriterField = "writer id";

bool fits(const Cell& cell, const Column& column) {
  Arena arena;
  Cell fitted = cell;
  return !cell.is_absent() && (column.nullable || !cell.is_null()) &&
         convert(fitted, column.type, arena) == nullptr && fitted.kind == cell.kind &&
         same_value(fitted, cell);
}

bool agree(const Fields& a, const Fields& b, const std::vector<std::string>& columns) {
  return std::ranges::all_of(columns, [&](const std::string& column) {
    return same_value(field(a, column), field(b, column));
  });
}

std::vector<std::string> names_in_role(const Table& table, Role role) {
  std::vector<Column> columns = table.columns;
  std::erase_if(columns, [&](const Column& column) { return column.role != role; });
  return names_of(columns);
}

std::vector<Record>::iterator find_row(StoredTable& stored, const Fields& row,
                                       const std::vector<std::string>& columns) {
  if (columns.empty()) {
    return stored.rows.end();
  }
  return std::ranges::find_if(stored.rows,
                              [&](const Record& other) { return agree(*other, row, columns); });
}

void append(const Table& table, Fields row, bool transactional, StoredTable& stored,
            WriteCounts& counts) {
  row[kWriterField] = Value(Cell::of_text(table.writer_id));
  std::vector<std::string> identity = names_in_role(table, Role::Sequence);
  identity.emplace_back(kWriterField);
  if (transactional || find_row(stored, row, identity) == stored.rows.end()) {
    stored.rows.push_back(std::make_shared<const Fields>(std::move(row)));
    ++counts.written;
  }
}

void update(const Table& table, Fields row, Record& existing, WriteCounts& counts) {
  if (agree(*existing, row, names_in_role(table, Role::Value))) {
    return;
  }
  for (const std::string& column : names_in_role(table, Role::Change)) {
    if (to_text(field(row, column)) == "CREATE") {
      row[column] = Value(Cell::of_text("UPDATE"));
    }
  }
  row.insert(existing->begin(), existing->end());
  existing = std::make_shared<const Fields>(std::move(row));
  ++counts.written;
}

void check_unique_column(const Table& table, const Fields& row, const StoredTable& stored) {
  const auto collides = [&](const Record& other) {
    return agree(*other, row, {stored.unique_column}) && !agree(*other, row, table.key);
  };
  if (!field(row, stored.unique_column).is_null() && std::ranges::any_of(stored.rows, collides)) {
    throw Error(ErrorKind::Conflict, "two rows have one " + stored.unique_column);
  }
}

std::string broken_shape(const Statement& statement, const StoredTable& stored) {
  const Table& table = statement.table;
  const bool by_key = !table.key.empty() && !table.history;
  if (statement.op != Op::Insert && by_key && !stored.has_unique_key) {
    return "a table is changed by a key that has not been built";
  }
  if ((statement.op == Op::Merge || statement.op == Op::Update) && !by_key) {
    return "a table without a unique key is merged into";
  }
  if (statement.op == Op::Delete && by_key && table.columns.size() != table.key.size()) {
    return "a delete has more than the key";
  }
  for (const Column& column : table.columns) {
    if (stored.table.find(column.name) == nullptr) {
      return "the target has no column " + column.name;
    }
  }
  return {};
}

}  // namespace

std::string broken_precondition(const Statement& statement, const StoredTable& stored) {
  if (std::string broken = broken_shape(statement, stored); !broken.empty()) {
    return broken;
  }
  const Table& table = statement.table;
  std::set<std::string> keys;
  for (const Fields& row : statement.rows) {
    for (const Column& column : table.columns) {
      const Cell cell = field(row, column.name);
      if (!fits(cell, column) || !fits(cell, *stored.table.find(column.name))) {
        return "a cell does not fit: " + std::string(kind_name(cell.kind)) + " " +
               spelled(row, {column.name});
      }
    }
    if (!table.key.empty() && !table.history && !keys.insert(spelled(row, table.key)).second) {
      return "consecutive writes repeat the key " + spelled(row, table.key);
    }
  }
  return {};
}

void execute(const Statement& statement, const Fields& row, bool transactional, StoredTable& stored,
             WriteCounts& counts) {
  const Table& table = statement.table;
  if (table.history && statement.op == Op::Insert) {
    append(table, row, transactional, stored, counts);
    return;
  }
  check_unique_column(table, row, stored);
  const bool by_all = statement.op == Op::Delete && table.key.empty();
  const auto existing = find_row(stored, row, by_all ? names_of(table.columns) : table.key);
  const bool found = existing != stored.rows.end();
  if (statement.op == Op::Delete) {
    counts.deleted += found ? 1 : 0;
    stored.rows.erase(existing, found ? existing + 1 : existing);
  } else if (found && statement.op != Op::Insert) {
    update(table, row, *existing, counts);
  } else if (statement.op == Op::Update) {
    ++counts.unmatched;
  } else if (found && transactional && stored.has_unique_key) {
    throw Error(ErrorKind::Conflict, "a key is inserted twice");
  } else {
    (found && !transactional ? *existing : stored.rows.emplace_back()) =
        std::make_shared<const Fields>(row);
    ++counts.written;
  }
}

}  // namespace rowtide::simulator
