// A connection as the shared SQL writer and state use it. Every statement runs at once.
// A connector derives from it to add facts().
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "odbc/dialect.h"
#include "odbc/parameters.h"
#include "sql/connection.h"

namespace rowtide::odbc {

class Session : public sql::Connection {
 public:
  // `dialect` must outlive this object. Whatever is not committed by then is rolled back.
  Session(Lease lease, const Dialect& dialect) : lease_(std::move(lease)), dialect_(dialect) {}

  odbc::Connection& direct() const { return *lease_; }
  const Dialect& dialect() const override { return dialect_; }

  // An empty statement is none.
  using sql::Connection::send;
  void send(const std::string& statement, std::int64_t* count) override;

  // The statement uses each cell once and in order. Each row counts as one changed.
  void send_each(const std::string& statement, const std::vector<Column>& columns,
                 const Batch& rows, std::int64_t* count) override;

  void fence(const std::string& select) override;
  void wait() override {}
  std::vector<sql::TextRow> query(const std::string& select) override;

  void begin_load(const std::string& table, const std::vector<Column>& columns) override;
  void load(const Batch& rows) override;
  void end_load() override { loading_.reset(); }

 private:
  Lease lease_;
  const Dialect& dialect_;
  std::optional<ArrayStatement> loading_;
};

}  // namespace rowtide::odbc
