// The BSON type that a target's column gets. As Target::column_type and Target::named_type.
#pragma once

#include <string>

#include "core/table.h"

namespace rowtide::mongodb {

Type column_type(const Column& source, bool same_engine, bool in_key);
Type named_type(const std::string& spelling);

}  // namespace rowtide::mongodb
