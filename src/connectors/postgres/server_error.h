// What libpq and the server report, as Errors that quote neither a password nor a row's value.
#pragma once

#include <libpq-fe.h>

#include <string>
#include <string_view>
#include <utility>

#include "core/error.h"

namespace rowtide::postgres {

class ServerError : public Error {
 public:
  ServerError(ErrorKind kind, const std::string& message, std::string hint, std::string sqlstate)
      : Error(kind, message, std::move(hint)), sqlstate_(std::move(sqlstate)) {}

  // Five characters, or empty if the server did not get to say.
  const std::string& sqlstate() const { return sqlstate_; }

 private:
  std::string sqlstate_;
};

Error connect_error(std::string_view libpq_message, const std::string& safe_url);

// `result` may be null. Only while `writing` can a refused value be a BadRow or a Conflict.
ServerError statement_error(const PGconn* connection, const PGresult* result, bool writing);

}  // namespace rowtide::postgres
