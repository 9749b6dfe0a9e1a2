// Finding out which fields a collection has, and of which types.
#pragma once

#include <optional>
#include <vector>

#include "connectors/mongodb/database.h"
#include "core/source.h"

namespace rowtide::mongodb {

// As Source::describe. The columns are those known, or those of the oldest and newest documents;
// a scan finds the rest.
std::vector<std::optional<Table>> describe_collections(
    Database& database, const std::vector<DescribeRequest>& requests);

}  // namespace rowtide::mongodb
