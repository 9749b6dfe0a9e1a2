// How the rows of one table become documents.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "connectors/mongodb/bson.h"
#include "core/cell.h"
#include "core/table.h"

namespace rowtide::mongodb {

// Rows have the table's columns. The methods that write throw BadRow, leaving a part behind.
class Layout {
 public:
  explicit Layout(Table table);

  const Table& table() const { return table_; }
  bool is_whole() const { return whole_.has_value(); }

  // True if rows of `other` make the same documents in the same collection.
  bool serves(const Table& other) const;

  // The key, as a document if it has several columns; in a history, the writer and the sequence
  // number; otherwise a new ObjectId.
  Tag put_id(Buffer& out, Row row) const;

  // `_id`, and then a field for each cell but those of missing fields.
  void put_document(Buffer& out, Row row) const;

 private:
  Tag put_key(Buffer& out, Row row) const;

  Table table_;
  std::vector<std::size_t> key_;  // Empty unless it is the `_id`.
  std::vector<std::size_t> fields_;
  std::optional<std::size_t> sequence_;
  std::optional<std::size_t> whole_;
};

}  // namespace rowtide::mongodb
