// Evaluating the user's `where` over rows from the log, as the server would over its table.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "core/batch.h"
#include "core/table.h"

namespace rowtide::postgres {

// Safe for several threads.
class RowFilter {
 public:
  // Whether each row passes. The cells follow `table.columns`, and none is Absent.
  std::vector<bool> apply(Connection& connection, const Table& table, const std::string& where,
                          const Batch& rows);

  // For when the tables may have changed.
  void forget_tables();

 private:
  using Collations = std::map<std::string, std::string>;  // Quoted, by column.

  Collations collations(Connection& connection, const TableName& table);

  std::mutex mutex_;
  std::map<TableName, Collations> collations_;
};

}  // namespace rowtide::postgres
