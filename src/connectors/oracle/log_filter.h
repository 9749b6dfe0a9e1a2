// LogSource::filter: the server judges the user's condition on rows that are sent to it.
#pragma once

#include <string>
#include <vector>

#include "connectors/oracle/log_access.h"

namespace rowtide::oracle {

std::vector<bool> filter_rows(const LogAccess& access, const Table& table, const std::string& where,
                              const Batch& rows);

}  // namespace rowtide::oracle
