// The shared SQL writer, with what SQL Server adds: identity columns, schemas and code pages.
#pragma once

#include <memory>
#include <string>

#include "core/writer.h"
#include "odbc/session.h"
#include "sql/state.h"

namespace rowtide::sqlserver {

class Session : public odbc::Session {
 public:
  explicit Session(odbc::Lease lease);

  sql::TableFacts facts(const TableName& table) override;

  // From here on a repeated key is explained as one of this table's.
  void explain_duplicates(const Table& table);

  using odbc::Session::send;
  void send(const std::string& statement, std::int64_t* count) override;
  void load(const Batch& rows) override;

 private:
  [[noreturn]] void rethrow(const Error& error) const;

  std::string text_key_;
};

// `state` must outlive the writer.
std::unique_ptr<Writer> open_writer(odbc::Lease lease, const sql::State& state);

}  // namespace rowtide::sqlserver
