// From a URL to a driver and its connection string, encrypted and verified unless the URL says not.
#pragma once

#include "core/url.h"
#include "odbc/connection.h"

namespace rowtide::sqlserver {

// The program name of connections that only read, whose transactions can commit no row.
inline constexpr const char* kReaderName = "rowtide reader";

// Takes Microsoft's driver if it is installed, else FreeTDS. May set an environment variable, so
// call it before other threads run. Throws Configuration.
odbc::Settings settings_for(const Url& url, const std::string& program_name);

}  // namespace rowtide::sqlserver
