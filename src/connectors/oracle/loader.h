// Inserts rows into one table in arrays.
//
// A bound value of no length is NULL to Oracle, and a long one can be bound only straight to its
// column. So a LOB is bound with a flag that says "empty", or bare if it is long, and the rows of a
// batch are sent in one array for each combination of long values among them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "odbc/parameters.h"

namespace rowtide::oracle {

class Loader {
 public:
  // `connection` must outlive this object. `table` is already quoted.
  Loader(odbc::Connection& connection, std::string table, std::vector<Column> columns);

  void load(const Batch& rows);

 private:
  using Shape = std::vector<std::size_t>;  // The columns whose values are long.

  odbc::ArrayStatement& statement_for(const Shape& shape);
  void add_parameters(Row row, const Shape& shape, Batch& parameters);

  odbc::Connection& connection_;
  std::string table_;
  std::vector<Column> columns_;
  std::vector<std::size_t> large_;
  std::vector<std::size_t> small_;
  Shape prepared_shape_;
  std::optional<odbc::ArrayStatement> prepared_;
  Batch parameters_;
  std::string text_;
};

}  // namespace rowtide::oracle
