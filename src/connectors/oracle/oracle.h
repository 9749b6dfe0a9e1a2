// Oracle Database 12.2 and later, through Instant Client's ODBC driver.
#pragma once

#include <memory>

#include "core/source.h"
#include "core/target.h"
#include "core/url.h"

namespace rowtide::oracle {

std::unique_ptr<Source> open_source(const Url& url);
std::unique_ptr<Target> open_target(const Url& url);

}  // namespace rowtide::oracle
