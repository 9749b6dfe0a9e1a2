#include "connectors/sqlserver/pipeline_lock.h"

#include <fmt/core.h>

#include <array>

#include "connectors/sqlserver/dialect.h"
#include "core/row_hash.h"

namespace rowtide::sqlserver {
namespace {

// The server shows only 32 characters of a lock's name.
std::string resource_for(const std::string& name) {
  return fmt::format("rowtide-{:016x}", hash_cells(std::array{Cell::of_text(name)}).low);
}

void end_holder(odbc::Connection& connection, const std::string& resource) {
  for (const sql::TextRow& row : connection.query(fmt::format(
           "SELECT request_session_id FROM sys.dm_tran_locks WHERE resource_type = N'APPLICATION' "
           "AND resource_database_id = DB_ID() AND request_status = N'GRANT' "
           "AND resource_description LIKE {}",
           literal("%" + resource + "%")))) {
    connection.execute(fmt::format("KILL {}", std::stoi(row[0].value_or(""))));
  }
}

bool is_free(odbc::Connection& connection, const std::string& resource) {
  return connection.value(fmt::format("SELECT APPLOCK_TEST('public', {}, 'Exclusive', 'Session')",
                                      literal(resource))) == "1";
}

}  // namespace

bool PipelineLock::still_holds(const std::string& resource) {
  try {
    return holder_ && holder_->value(fmt::format("SELECT APPLOCK_MODE('public', {}, 'Session')",
                                                 literal(resource))) == "Exclusive";
  } catch (const Error&) {
    holder_->discard();
    holder_.reset();
    return false;
  }
}

bool PipelineLock::take(const std::string& name, std::chrono::milliseconds patience,
                        bool take_over) {
  const std::lock_guard guard(mutex_);
  const std::string resource = resource_for(name);
  if (still_holds(resource)) {
    return true;
  }
  holder_.reset();
  odbc::Lease connection = pool_.lease();
  if (take_over && !is_free(*connection, resource)) {
    end_holder(*connection, resource);
  }
  const std::string lock = fmt::format("@Resource = {}, @LockOwner = 'Session'", literal(resource));
  const std::string result = connection->value(
      fmt::format("DECLARE @result int; EXEC @result = sp_getapplock {}, @LockMode = 'Exclusive', "
                  "@LockTimeout = {}; SELECT @result",
                  lock, patience.count()));
  if (result != "0" && result != "1") {
    return false;
  }
  connection->undo_with("EXEC sp_releaseapplock " + lock);
  holder_ = std::move(connection);
  return true;
}

void PipelineLock::release() {
  const std::lock_guard guard(mutex_);
  holder_.reset();
}

bool PipelineLock::is_held_by_another(const std::string& name) {
  const std::lock_guard guard(mutex_);
  const std::string resource = resource_for(name);
  return !still_holds(resource) && !is_free(*pool_.lease(), resource);
}

}  // namespace rowtide::sqlserver
