#include "engine/failure.h"

#include <condition_variable>
#include <mutex>

namespace rowtide {
namespace {

constexpr int kMostReplans = 8;

}  // namespace

Error misconfigured(const std::string& message, const std::string& hint) {
  return {ErrorKind::Configuration, message, hint};
}

std::optional<Error> caught(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return Error(ErrorKind::Failed, error.what());
  }
}

bool ends_the_run(const Error& error) {
  return error.kind() == ErrorKind::Fenced || error.kind() == ErrorKind::Interrupted;
}

void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) {
    throw Error(ErrorKind::Interrupted, "the run was interrupted", "Run it again to resume.");
  }
}

bool pause_for(std::chrono::milliseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

bool Care::escalate(const Error& error) {
  switch (error.kind()) {
    case ErrorKind::SchemaChanged:
      return ++replans <= kMostReplans;
    case ErrorKind::BadRow:
      return !std::exchange(find_bad_rows, true);
    case ErrorKind::Conflict:
      if (order == RemovalOrder::Last) {
        order = RemovalOrder::LeavesFirst;
        return true;
      }
      if (find_bad_rows) {
        return false;
      }
      find_bad_rows = order == RemovalOrder::First;
      order = find_bad_rows ? RemovalOrder::LeavesFirst : RemovalOrder::First;
      return true;
    default:
      return false;
  }
}

}  // namespace rowtide
