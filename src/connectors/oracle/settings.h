// From an oracle:// URL to a connection.
#pragma once

#include "core/url.h"
#include "odbc/connection.h"

namespace rowtide::oracle {

// The session speaks UTF-8, is in UTC, sorts bytewise, and spells times as
// SYYYY-MM-DD HH24:MI:SS[.FF9[ TZH:TZM]]. Options that are not Rowtide's go to the driver.
// Throws Configuration.
odbc::Settings settings_for(const Url& url);

}  // namespace rowtide::oracle
