// SIGINT and SIGTERM as a request to stop.
#pragma once

#include <stop_token>

namespace rowtide::app {

// From now on the first signal sets the token and a second one kills the process. Call it before
// any other thread starts; later calls return the same token.
std::stop_token stop_on_signal();

}  // namespace rowtide::app
