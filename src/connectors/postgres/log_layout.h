// From the tuples of one relation in the log to rows in the shape of its captured table.
#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/decoder.h"
#include "connectors/postgres/log_message.h"
#include "connectors/postgres/log_tables.h"
#include "core/source.h"

namespace rowtide::postgres {

class Layout {
 public:
  // `relation` is the captured table or one of its partitions.
  Layout(Connection& connection, const RelationMessage& relation, const CapturedTable& captured,
         Fidelity fidelity);

  // The logged columns, then the generated ones that the log lacks.
  const std::vector<Column>& columns() const { return columns_; }

  bool is_all_binary() const { return is_all_binary_; }
  bool has_key() const { return has_key_; }
  bool identifies_rows() const { return identifies_rows_; }  // Those updated or deleted.

  // Makes rows follow `shape`. False if that has other columns than columns(), in any order.
  bool arrange(const std::vector<Column>& shape);

  // Each returns false if the key is missing. Cells point into the message or `arena`.
  bool read_before(const RowMessage& row, std::vector<Cell>& cells, Arena& arena) const;
  bool read_after(const RowMessage& row, std::vector<Cell>& cells, Arena& arena) const;

  // Equal for tuples with equal keys.
  std::size_t key_hash(const Tuple& tuple) const;

 private:
  struct Field {
    Decoder decoder;
    bool in_key = false;
    bool is_in_before = false;  // Elsewhere a NULL in the old tuple means that it was not logged.
    std::size_t position = 0;
  };

  void check_width(const Tuple& tuple) const;

  std::vector<Column> columns_;
  std::vector<Field> fields_;
  bool is_all_binary_ = true;
  bool has_key_ = true;
  bool identifies_rows_ = true;
};

// True if every column of these tables is now of a type that can be read in binary form.
bool is_all_binary(Connection& connection, const std::vector<CapturedTable>& tables);

}  // namespace rowtide::postgres
