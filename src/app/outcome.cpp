#include "app/outcome.h"

#include <algorithm>

namespace rowtide::app {
namespace {

template <typename Tables>
void add_failed_tables(const Tables& tables, std::vector<Failure>& failures) {
  for (const auto& table : tables) {
    if (table.error) {
      failures.push_back({table.name, *table.error});
    }
  }
}

bool is_interruption(const Failure& failure) {
  return failure.error.kind() == ErrorKind::Interrupted;
}

}  // namespace

std::vector<Failure> failures_of(const Outcome& outcome) {
  std::vector<Failure> failures;
  if (outcome.error) {
    failures.push_back({"", *outcome.error});
  }
  bool interrupted = false;
  if (const auto* sync = std::get_if<SyncReport>(&outcome.report)) {
    if (sync->error) {
      failures.push_back({"", *sync->error});
    }
    interrupted = sync->interrupted;
    if (!(outcome.followed && interrupted)) {
      add_failed_tables(sync->tables, failures);
    }
  } else if (const auto* verify = std::get_if<VerifyReport>(&outcome.report)) {
    add_failed_tables(verify->tables, failures);
  }
  interrupted = std::erase_if(failures, is_interruption) > 0 || interrupted;
  if (interrupted && !outcome.followed) {
    failures.insert(failures.begin(),
                    {"", Error(ErrorKind::Interrupted, "interrupted before the end",
                               "What was complete is committed; a rerun resumes from there.")});
  }
  return failures;
}

int exit_status(const Outcome& outcome) {
  if (const std::vector<Failure> failures = failures_of(outcome); !failures.empty()) {
    const auto is_configuration = [](const Failure& failure) {
      return failure.error.kind() == ErrorKind::Configuration;
    };
    const bool stopped_by_it = failures.front().table.empty() && is_configuration(failures.front());
    return stopped_by_it || std::ranges::all_of(failures, is_configuration) ? kExitConfiguration
                                                                            : kExitFailed;
  }
  if (const auto* check = std::get_if<CheckReport>(&outcome.report)) {
    if (check->unreachable) {
      return kExitFailed;
    }
    return std::ranges::any_of(check->problems, &Problem::blocking) ? kExitConfiguration
                                                                    : kExitDone;
  }
  const auto* verify = std::get_if<VerifyReport>(&outcome.report);
  const auto still_differs = [](const TableVerdict& t) { return t.differs() && !t.repaired; };
  return verify != nullptr && std::ranges::any_of(verify->tables, still_differs) ? kExitDifferences
                                                                                 : kExitDone;
}

const char* status_word(const Outcome& outcome) {
  if (std::ranges::any_of(failures_of(outcome), is_interruption)) {
    return "interrupted";
  }
  const int status = exit_status(outcome);
  return status == kExitDone ? "ok" : status == kExitDifferences ? "different" : "failed";
}

}  // namespace rowtide::app
