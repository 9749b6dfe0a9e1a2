// The spellings in which SQL databases differ. The defaults are standard SQL where PostgreSQL and
// SQLite both take it. A Dialect is immutable, so threads may share one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/cell.h"
#include "core/table.h"

namespace rowtide::sql {

using Strings = std::vector<std::string>;

class Dialect {
 public:
  virtual ~Dialect() = default;

  // Names and values.

  virtual std::string quote(std::string_view name) const;
  virtual std::string table_name(const TableName& name) const;
  virtual std::string text_literal(std::string_view text) const;

  // Stands for the cell at `index` (from 0) in Connection::send_each.
  virtual std::string parameter(std::size_t index) const = 0;

  // Reading.

  // A condition such as `"at" > '2027-01-02'`, which an index on the column can answer.
  // `relation` is one of < <= = >= >, and `bound` is as in a Window and not NULL.
  virtual std::string compare(const Column& column, std::string_view relation,
                              const Cell& bound) const = 0;

  // What sorts as compare() compares, and a condition for "has no value that it can order".
  virtual std::string cursor_value(const Column& column) const;
  virtual std::string lacks_value(const Column& column) const;

  // The greater of two expressions, ignoring NULL.
  virtual std::string greatest(const std::string& a, const std::string& b) const;

  virtual std::string first_rows(const std::string& select, std::int64_t count) const;

  // Writing.

  // Whether big merges should pass through a staging table; if not, rows are sent one by one.
  virtual bool stages_merges() const { return true; }

  // Whether a primary key can be added to a table that exists.
  virtual bool adds_primary_keys() const { return true; }

  // `expression`, a value of `column`, in a form that has = and an order, and that is equal only
  // for the same value.
  virtual std::string comparable(const Column& column, const std::string& expression) const;

  // A condition: some expression of `left` is not the same as its fellow in `right`, NULL being
  // the same as NULL. There is one of each for each of `columns`, and at least one.
  virtual std::string differs(const std::vector<Column>& columns, const Strings& left,
                              const Strings& right) const;

  // Expressions that tell apart the equal rows of a table without a key.
  virtual Strings row_address() const = 0;

  // What follows the column list of an INSERT, such as OVERRIDING SYSTEM VALUE.
  virtual std::string insert_modifier() const { return {}; }

  // What follows a SELECT so that its rows cannot change until the transaction ends.
  virtual std::string share_lock() const { return " FOR SHARE"; }

  virtual std::string begin() const { return "BEGIN"; }

  // Definitions.

  // What follows a column's name in CREATE TABLE, before any NOT NULL.
  virtual std::string column_type(const Column& column) const { return column.type.native; }

  // The type of an instant in Rowtide's own tables, which takes ISO 8601 text; and an expression
  // that gives such a column back as text that parse_moment() reads.
  virtual std::string instant_type() const = 0;
  virtual std::string instant_text(const std::string& expression) const { return expression; }
};

// `text` between two of `mark`, with each one inside it doubled.
std::string between(char mark, std::string_view text);

// The quoted names of columns, each after `prefix`.
Strings quote_all(const Dialect& dialect, const Strings& names, std::string_view prefix = {});
Strings names_of(const std::vector<Column>& columns);

// One or more conditions joined by OR, as a balanced tree, since parsers limit the depth.
std::string any_of(std::span<const std::string> conditions);

}  // namespace rowtide::sql
