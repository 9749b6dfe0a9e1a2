// The collection `_rowtide_runs`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "connectors/mongodb/connection.h"
#include "core/target.h"

namespace rowtide::mongodb {

inline constexpr std::string_view kRunsCollection = "_rowtide_runs";

// As Target's.
void store_run(Connection& connection, const std::string& pipeline, const RunRecord& run, int keep);
std::vector<RunRecord> read_runs(Connection& connection, const std::string& pipeline, int limit);

}  // namespace rowtide::mongodb
