// Finding rows by a list of keys, through the key's index.
#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/fields.h"
#include "core/batch.h"

namespace rowtide::postgres {

// A condition: the fields `key` are one of the rows of `keys`.
std::string key_condition(const std::vector<Field>& key, const Batch& keys);

}  // namespace rowtide::postgres
