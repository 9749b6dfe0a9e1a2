// From pgoutput's messages to the engine's events.
#pragma once

#include <functional>
#include <memory>

#include "connectors/postgres/log_stream.h"
#include "connectors/postgres/log_visibility.h"
#include "core/log_source.h"

namespace rowtide::postgres {

using StreamOpener = std::function<std::unique_ptr<ReplicationStream>(Lsn position, bool binary)>;

// Keeps a copy of `capture`; `pool` and `delivered` must outlive the reader.
std::unique_ptr<LogReader> open_log_reader(const Capture& capture, Lsn position,
                                           StreamOpener open_stream, ConnectionPool& pool,
                                           DeliveredTransactions& delivered);

}  // namespace rowtide::postgres
