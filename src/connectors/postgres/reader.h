// Reading tables and queries through binary COPY.
#pragma once

#include <memory>
#include <string>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/dialect.h"
#include "core/reader.h"

namespace rowtide::postgres {

// A source's reader, in one read-only snapshot that lasts as long as it does.
//
// On an idle connection the snapshot is taken by the reader's first call, unless `snapshot` names
// an exported one: that is imported before this returns. If the connection is already in a
// REPEATABLE READ transaction, the reader carries on in it.
std::unique_ptr<Reader> open_snapshot_reader(Lease connection, const std::string& snapshot = {});

// A target's reader, which sees what `connection` sees and converts cells to the types asked for.
std::unique_ptr<Reader> open_target_reader(Connection& connection, const Dialect& dialect);

}  // namespace rowtide::postgres
