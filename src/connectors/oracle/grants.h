// What `check` says about a user's rights, with the statements that give the missing ones.
#pragma once

#include <string>
#include <vector>

#include "core/error.h"
#include "odbc/connection.h"

namespace rowtide::oracle {

// "GRANT `what` TO" the session's user, and a semicolon.
std::string grant(odbc::Connection& connection, const std::string& what);

std::vector<Problem> check_readable(odbc::Connection& connection,
                                    const std::vector<const Table*>& tables);
std::vector<Problem> check_writable(odbc::Connection& connection,
                                    const std::vector<const Table*>& tables);

}  // namespace rowtide::oracle
