// Change Tracking, which knows only which keys changed. All that changed between two polls is one
// transaction, read from one snapshot.
#pragma once

#include <memory>

#include "connectors/sqlserver/log_feed.h"

namespace rowtide::sqlserver {

// `reading` must outlive it.
std::unique_ptr<Feed> make_tracking_feed(Reading& reading);

}  // namespace rowtide::sqlserver
