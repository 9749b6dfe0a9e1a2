// odbc:CONNECTION-STRING: any database that has an ODBC driver, as a source.
#pragma once

#include <memory>

#include "core/source.h"
#include "core/target.h"
#include "core/url.h"

namespace rowtide::any_odbc {

std::unique_ptr<Source> open_source(const Url& url);

// Throws Configuration: ODBC has no portable way to merge, to lock or to name a type.
std::unique_ptr<Target> open_target(const Url& url);

}  // namespace rowtide::any_odbc
