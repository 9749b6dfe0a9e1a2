// `_rowtide_rejects`: the rows that the target could not hold, each listed once until it arrives.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_set>

#include "core/row_hash.h"
#include "engine/engine.h"
#include "engine/table_run.h"

namespace rowtide {

Table rejects_table(Target& target);

// One table's entries, as one writer changes them.
class Rejects {
 public:
  Rejects(const Job& job, TableRun& table, Writer& writer);

  // Whether any row of the table is listed, and whether the one with this identity is.
  bool any() const { return table_.ledger.has_rejects; }
  bool lists(const Hash128& identity);

  // Texts must be masked already.
  void add(const Hash128& identity, const std::string& key, const std::string& column,
           const std::string& reason, const std::string& row);
  void remove_if_listed(const Hash128& identity);

  // Between these two, an entry must be added again or kept, or else it is removed.
  void begin_review();
  void keep(const Hash128& identity) { doubted_.erase(id_of(identity)); }
  void end_review();

  bool full() const { return added_.full() || removed_.full(); }
  bool pending() const { return !added_.empty() || !removed_.empty(); }

  // Writes and flushes, on a writer with nothing unflushed. Returns how many entries are news.
  std::int64_t flush();

 private:
  std::uint64_t id_of(const Hash128& identity) const;
  void load();

  const Job& job_;
  TableRun& table_;
  Writer& writer_;
  std::uint64_t salt_;
  Batch added_;
  Batch removed_;
  std::unordered_set<std::uint64_t> pending_;
  std::unordered_set<std::uint64_t> doubted_;
};

}  // namespace rowtide
