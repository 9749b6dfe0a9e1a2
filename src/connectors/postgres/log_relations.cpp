#include "connectors/postgres/log_relations.h"

#include <algorithm>

namespace rowtide::postgres {

LoggedRelations::LoggedRelations(const Capture& capture, ConnectionPool& pool)
    : capture_(capture), pool_(pool), tables_(inspect_tables(*pool.lease(), capture.tables)) {
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    if (!tables_[i].relations.empty()) {
      const StoredRelation& root = tables_[i].relations.front();
      table_by_oid_[root.oid] = i;
      has_partitioned_table_ = has_partitioned_table_ || root.is_partitioned();
    }
  }
}

// The server repeats the message after every VACUUM, and after an ATTACH or DETACH, which changes
// nothing in it but whose partition the relation is.
void LoggedRelations::announce(RelationMessage message) {
  LoggedRelation& relation = relations_[message.oid];
  if (relation.message != message || !table_by_oid_.contains(message.oid)) {
    relation = {.message = std::move(message)};
  }
}

LoggedRelation& LoggedRelations::find(Oid oid) {
  const auto found = relations_.find(oid);
  if (found == relations_.end()) {
    MessageFields::throw_malformed();
  }
  if (!found->second.is_resolved) {
    resolve(found->second);
    found->second.is_resolved = true;
  }
  return found->second;
}

void LoggedRelations::resolve(LoggedRelation& relation) {
  const RelationMessage& message = relation.message;
  const TableName name{message.schema, message.name};
  const Lease connection = pool_.lease();
  if (const auto root = table_by_oid_.find(message.oid); root != table_by_oid_.end()) {
    relation.table = root->second;
    if (capture_.tables[root->second].name != name) {
      return;
    }
  } else if (relation.table = table_with_partition(*connection, message.oid); !relation.table) {
    const auto namesake = std::ranges::find(capture_.tables, name, &Table::name);
    if (namesake != capture_.tables.end()) {
      relation.table = static_cast<std::size_t>(namesake - capture_.tables.begin());
    }
    return;
  }
  relation.layout.emplace(*connection, message, tables_[*relation.table], capture_.fidelity);
  if (!relation.layout->has_key()) {
    relation.layout.reset();
  }
}

std::optional<std::size_t> LoggedRelations::table_with_partition(Connection& connection,
                                                                 Oid oid) const {
  if (!has_partitioned_table_) {
    return std::nullopt;
  }
  const Result ancestors = connection.run("SELECT relid::oid FROM pg_partition_ancestors($1::oid)",
                                          {std::to_string(oid)});
  for (int row = 0; row < ancestors.rows(); ++row) {
    const auto found = table_by_oid_.find(static_cast<Oid>(ancestors.integer(row, 0)));
    if (found != table_by_oid_.end()) {
      return found->second;
    }
  }
  return std::nullopt;
}

bool LoggedRelations::are_whole_table(const std::vector<Oid>& oids, std::size_t table) {
  const auto is_among = [&](const StoredRelation* relation) {
    return std::ranges::find(oids, relation->oid) != oids.end();
  };
  if (is_among(&tables_[table].relations.front())) {
    return true;
  }
  const std::vector<CapturedTable> now =
      inspect_tables(*pool_.lease(), {&capture_.tables[table], 1});
  return !now.front().relations.empty() && std::ranges::all_of(now.front().leaves(), is_among);
}

}  // namespace rowtide::postgres
