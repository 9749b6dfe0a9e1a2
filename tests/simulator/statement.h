// What one statement of a writer does to a table, and what the engine must see to beforehand.
#pragma once

#include "core/writer.h"
#include "tests/simulator/store.h"

namespace rowtide::simulator {

// Consecutive writes with one table, set of columns and op.
struct Statement {
  Table table;
  Op op = Op::Insert;
  std::vector<Fields> rows;
};

// The first precondition of Writer::write that the statement breaks; empty if there is none.
std::string broken_precondition(const Statement& statement, const StoredTable& stored);

// Carries out one of its rows. Throws Conflict.
void execute(const Statement& statement, const Fields& row, bool transactional, StoredTable& stored,
             WriteCounts& counts);

}  // namespace rowtide::simulator
