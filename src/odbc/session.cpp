#include "odbc/session.h"

#include <fmt/core.h>

#include "core/text.h"

namespace rowtide::odbc {

void Session::send(const std::string& statement, std::int64_t* count) {
  end_load();  // One that failed is never ended.
  lease_->undo_with(dialect_.abandon());
  const std::int64_t changed = statement.empty() ? 0 : lease_->execute(statement);
  if (count != nullptr) {
    *count += changed;
  }
}

void Session::send_each(const std::string& statement, const std::vector<Column>& columns,
                        const Batch& rows, std::int64_t* count) {
  ArrayStatement(*lease_, statement, columns).execute(rows);
  if (count != nullptr) {
    *count += static_cast<std::int64_t>(rows.rows());
  }
}

void Session::fence(const std::string& select) {
  if (query(select).empty()) {
    throw Error(ErrorKind::Fenced, "this run no longer holds the pipeline",
                "Another run has taken it over. Let that one finish.");
  }
}

std::vector<sql::TextRow> Session::query(const std::string& select) {
  return lease_->query(select);
}

void Session::begin_load(const std::string& table, const std::vector<Column>& columns) {
  sql::Strings parameters;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    parameters.push_back(dialect_.parameter(i));
  }
  loading_.emplace(*lease_,
                   fmt::format("INSERT INTO {} ({}) VALUES ({})", table,
                               join(sql::quote_all(dialect_, sql::names_of(columns)), ", "),
                               join(parameters, ", ")),
                   columns);
}

void Session::load(const Batch& rows) {
  if (loading_) {
    loading_->execute(rows);
  } else {
    throw Error(ErrorKind::Failed, "rows were sent after their load had ended");
  }
}

}  // namespace rowtide::odbc
