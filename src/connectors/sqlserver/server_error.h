// SQL Server's error numbers, which say more than its SQLSTATEs do.
#pragma once

#include <optional>

#include "odbc/diagnostics.h"

namespace rowtide::sqlserver {

// How the message for a repeated key starts.
inline constexpr std::string_view kDuplicateKey = "a unique key of the target would repeat";

std::optional<Error> diagnose(const odbc::Diagnostic& record);

}  // namespace rowtide::sqlserver
