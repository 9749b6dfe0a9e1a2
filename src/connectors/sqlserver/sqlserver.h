// sqlserver:// and mssql://, through Microsoft's ODBC driver or FreeTDS.
#pragma once

#include <memory>

#include "core/source.h"
#include "core/target.h"
#include "core/url.h"

namespace rowtide::sqlserver {

std::unique_ptr<Source> open_source(const Url& url);
std::unique_ptr<Target> open_target(const Url& url);

}  // namespace rowtide::sqlserver
