// What keeps tables from being followed through CDC or Change Tracking, each with its statement.
#pragma once

#include <vector>

#include "core/log_source.h"
#include "odbc/connection.h"

namespace rowtide::sqlserver {

std::vector<Problem> check_log(odbc::Connection& connection, const Capture& capture);

}  // namespace rowtide::sqlserver
