// PostgreSQL's spellings for the shared SQL layer.
#pragma once

#include <string>
#include <utility>

#include "sql/dialect.h"

namespace rowtide::postgres {

// The exact cursor of every ordinary table: the 64-bit id of the transaction that wrote the row.
Column xmin_column();
bool is_xmin(const Column& column);

class Dialect : public sql::Dialect {
 public:
  // Names without a schema get `default_schema`. With `only`, tables that inherit are left out,
  // which suits nothing but a SELECT.
  explicit Dialect(std::string default_schema = {}, bool only = false)
      : default_schema_(std::move(default_schema)), only_(only) {}

  // For reading `table`. A child by inheritance is a table of its own; a partition is not.
  Dialect reading(const Table& table) const;

  std::string quote(std::string_view name) const override;
  std::string table_name(const TableName& name) const override;
  std::string text_literal(std::string_view text) const override;
  std::string parameter(std::size_t index) const override;

  std::string compare(const Column& column, std::string_view relation,
                      const Cell& bound) const override;
  std::string cursor_value(const Column& column) const override;
  std::string lacks_value(const Column& column) const override;

  std::string comparable(const Column& column, const std::string& expression) const override;
  std::string exact_key(const Column& column, const std::string& expression) const override;
  sql::Strings row_address() const override { return {"tableoid", "ctid"}; }
  std::string insert_modifier() const override { return "OVERRIDING SYSTEM VALUE"; }

  std::string instant_type() const override { return "timestamptz"; }

 private:
  std::string default_schema_;
  bool only_;
};

}  // namespace rowtide::postgres
