// Asking many tables at once what is new.
#pragma once

#include <vector>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/dialect.h"
#include "core/reader.h"

namespace rowtide::postgres {

// As Reader::probe, in one round trip.
std::vector<Probe> run_probes(Connection& connection, const Dialect& dialect,
                              const std::vector<ProbeRequest>& requests);

}  // namespace rowtide::postgres
