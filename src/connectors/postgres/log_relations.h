// Which captured table each relation in the log stands for.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "connectors/postgres/log_layout.h"
#include "core/log_source.h"

namespace rowtide::postgres {

struct LoggedRelation {
  RelationMessage message;
  bool is_resolved = false;
  std::optional<std::size_t> table;  // Index into Capture::tables; nothing if it is not captured.
  // Nothing if its rows cannot be given to that table: it has been renamed, or is another table
  // under that name, or lacks the key.
  std::optional<Layout> layout;
  std::size_t arranged_for = 0;  // For the caller: which of the table's shapes `layout` follows.
};

// `capture` and `pool` must outlive it.
class LoggedRelations {
 public:
  LoggedRelations(const Capture& capture, ConnectionPool& pool);

  const std::vector<CapturedTable>& tables() const { return tables_; }

  void announce(RelationMessage message);

  // Asks the catalog, the first time after an announcement.
  LoggedRelation& find(Oid oid);

  // True if these relations hold all rows of the table.
  bool are_whole_table(const std::vector<Oid>& oids, std::size_t table);

 private:
  void resolve(LoggedRelation& relation);
  std::optional<std::size_t> table_with_partition(Connection& connection, Oid oid) const;

  const Capture& capture_;
  ConnectionPool& pool_;
  std::vector<CapturedTable> tables_;
  std::unordered_map<Oid, std::size_t> table_by_oid_;
  bool has_partitioned_table_ = false;
  std::unordered_map<Oid, LoggedRelation> relations_;
};

}  // namespace rowtide::postgres
