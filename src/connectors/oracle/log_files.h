// Which redo log files hold a range of SCNs, in every thread of a RAC, and whether one is missing.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "connectors/oracle/log_access.h"

namespace rowtide::oracle {

inline constexpr Scn kNoEnd = std::numeric_limits<Scn>::max();

struct RedoThread {
  std::int64_t number = 0;
  bool open = false;
  std::int64_t sequence = 0;  // Of its newest log.
  Scn last = 0;               // Of the last redo that it wrote.
};

std::vector<RedoThread> read_threads(Link& link);

// Up to here all redo is on disk. The current SCN runs ahead of that.
Scn written_up_to(const std::vector<RedoThread>& threads);

struct LogFile {
  std::int64_t thread = 0;
  std::int64_t sequence = 0;
  Scn first = 0;
  Scn next = kNoEnd;              // The first that it does not hold.
  std::int64_t first_micros = 0;  // By the database's wall clock.
  std::string path;               // Empty if it was deleted.
};

struct Selection {
  std::vector<LogFile> files;
  Scn last = 0;          // Up to here they hold everything.
  std::string gap;       // If not empty, a sentence on what is missing, and the rest is void.
  bool deleted = false;  // What is missing will not turn up.
};

class LogFiles {
 public:
  // Lists the logs that end after `from`. `threads` must have been read before.
  LogFiles(Link& link, std::vector<RedoThread> threads, Scn from);

  // For the SCNs from `first` (at least `from`) to `last`, or to less if that takes more than
  // `most` files of a thread.
  Selection select(Scn first, Scn last, std::size_t most) const;

  // The first SCN of a log that began at least so long before the one that holds `scn`, or of the
  // oldest from which nothing is missing up to `scn`.
  Scn reach_back(Scn scn, std::int64_t micros) const;

 private:
  using Logs = std::map<std::int64_t, LogFile>;  // By sequence.

  void add(const std::vector<sql::TextRow>& rows);
  void select_from(const RedoThread& thread, Scn first, std::size_t most, Selection& into) const;

  std::vector<RedoThread> threads_;
  std::map<std::int64_t, Logs> logs_;  // By thread.
};

}  // namespace rowtide::oracle
