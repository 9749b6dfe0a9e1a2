// What is known about a driver: standard ODBC, and the settings and spellings that keep psqlodbc
// and SQLite's driver from rounding values or holding a whole table in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/source.h"
#include "odbc/connection.h"
#include "odbc/dialect.h"
#include "odbc/statement.h"

namespace rowtide::any_odbc {

class Driver : public odbc::Dialect {
 public:
  // For the driver and database at the other end of `connection`.
  static std::unique_ptr<Driver> of(const odbc::Connection& connection);

  explicit Driver(std::string quote_mark) : quote_mark_(std::move(quote_mark)) {}

  // Amends the user's settings for the connections that read.
  virtual void prepare(odbc::Settings& /*settings*/) const {}

  // The SQL_TXN_ level that gives a snapshot without blocking writers; 0 for the default level.
  virtual std::uint32_t isolation() const { return 0; }

  // Without limits, since drivers invent them for columns that have none.
  virtual Type type_of(const odbc::ResultColumn& column, const std::string& name) const;

  // A SELECT of the schema that unqualified names are in; empty if there is no way to ask.
  virtual std::string default_schema_select() const { return {}; }

  // This machine's clock, unless the database's can be asked for.
  virtual SourceClock clock(odbc::Connection& connection) const;

  std::string quote(std::string_view name) const override;
  std::string text_literal(std::string_view text) const override;
  std::string literal(const Column& column, const Cell& cell) const override;
  std::string first_rows(const std::string& select, std::int64_t count) const override;

 private:
  std::string quote_mark_;
};

}  // namespace rowtide::any_odbc
