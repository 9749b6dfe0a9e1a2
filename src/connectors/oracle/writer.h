// The shared SQL writer, refusing the values that Oracle would change without a word.
#pragma once

#include <memory>

#include "core/writer.h"
#include "odbc/connection.h"
#include "sql/state.h"

namespace rowtide::oracle {

// `pool` and `state` must outlive the writer. `is_unicode` is of the database's character set.
std::unique_ptr<Writer> open_writer(odbc::ConnectionPool& pool, const sql::State& state,
                                    bool is_unicode);

}  // namespace rowtide::oracle
