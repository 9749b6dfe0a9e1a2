// Change Data Capture: the change tables of many tables, merged into transactions.
#pragma once

#include <memory>

#include "connectors/sqlserver/log_feed.h"

namespace rowtide::sqlserver {

// `reading` must outlive it.
std::unique_ptr<Feed> make_cdc_feed(Reading& reading);

}  // namespace rowtide::sqlserver
