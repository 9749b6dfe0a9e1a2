#include "connectors/oracle/loader.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "connectors/oracle/dialect.h"
#include "connectors/oracle/types.h"
#include "core/text.h"

namespace rowtide::oracle {
namespace {

bool is_long(const Cell& cell) {
  return cell.size > (cell.kind == Kind::Bytes ? odbc::kShortRawBytes : odbc::kShortUtf8Bytes);
}

Column parameter_for(const Column& column) {
  return {.type = Type::of(column.type.kind == Kind::Bytes ? Kind::Bytes : Kind::Text)};
}

}  // namespace

Loader::Loader(odbc::Connection& connection, std::string table, std::vector<Column> columns)
    : connection_(connection), table_(std::move(table)), columns_(std::move(columns)) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    (is_large(columns_[i].type) ? large_ : small_).push_back(i);
  }
}

// Long values come last, as Oracle wants them.
odbc::ArrayStatement& Loader::statement_for(const Shape& shape) {
  if (prepared_ && prepared_shape_ == shape) {
    return *prepared_;
  }
  sql::Strings names;
  sql::Strings values;
  std::vector<Column> parameters;
  const auto add = [&](std::size_t i, std::string value) {
    names.push_back(dialect().quote(columns_[i].name));
    values.push_back(std::move(value));
    parameters.push_back(parameter_for(columns_[i]));
  };
  for (const std::size_t i : small_) {
    add(i, from_text(columns_[i].type, "?"));
  }
  for (const std::size_t i : large_) {
    if (!std::ranges::binary_search(shape, i)) {
      parameters.emplace_back();
      add(i, fmt::format("CASE WHEN ? = 'empty' THEN EMPTY_{0}() ELSE TO_{0}(?) END",
                         columns_[i].type.kind == Kind::Bytes ? "BLOB" : "CLOB"));
    }
  }
  for (const std::size_t i : shape) {
    add(i, "?");
  }
  prepared_shape_ = shape;
  return prepared_.emplace(
      connection_,
      fmt::format("INSERT INTO {} ({}) VALUES ({})", table_, join(names, ", "), join(values, ", ")),
      parameters);
}

void Loader::add_parameters(Row row, const Shape& shape, Batch& parameters) {
  auto next = parameters.add_row().begin();
  for (const std::size_t i : small_) {
    if (row[i].is_null() || row[i].has_bytes()) {
      *next++ = row[i];
    } else {
      text_.clear();
      append_for_server(text_, columns_[i].type, row[i]);
      *next++ = Cell::of_text(parameters.arena().copy(text_));
    }
  }
  for (const std::size_t i : large_) {
    if (!is_long(row[i])) {
      const bool is_empty = !row[i].is_null() && row[i].size == 0;
      *next++ = is_empty ? Cell::of_text("empty") : Cell();
      *next++ = is_empty ? Cell() : row[i];
    }
  }
  for (const std::size_t i : shape) {
    *next++ = row[i];
  }
}

void Loader::load(const Batch& rows) {
  std::map<Shape, std::vector<std::size_t>> groups;
  Shape shape;
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    shape.clear();
    std::ranges::copy_if(large_, std::back_inserter(shape),
                         [&](std::size_t i) { return is_long(rows.row(row)[i]); });
    groups[shape].push_back(row);
  }
  for (const auto& [long_columns, members] : groups) {
    parameters_.reset(columns_.size() + large_.size() - long_columns.size());
    for (const std::size_t row : members) {
      add_parameters(rows.row(row), long_columns, parameters_);
    }
    statement_for(long_columns).execute(parameters_);
  }
}

}  // namespace rowtide::oracle
