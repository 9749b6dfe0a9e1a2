// The LogReader for Oracle's redo log.
#pragma once

#include <memory>

#include "connectors/oracle/log_miner.h"
#include "core/log_source.h"

namespace rowtide::oracle {

// `access` and `state` must outlive the reader.
std::unique_ptr<LogReader> open_log_reader(const LogAccess& access, MiningState& state,
                                           const Capture& capture, const Position& after);

}  // namespace rowtide::oracle
