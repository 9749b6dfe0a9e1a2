// A simulated database with the real LogSource on it, and random work for it.
#pragma once

#include <gtest/gtest.h>

#include "tests/logminer/source.h"

namespace rowtide::logminer {

using Lines = std::vector<std::string>;

// One transaction as the reader gave it. A line is such as "insert NOTES int:1 text:a".
struct Delivered {
  std::string position;
  std::int64_t micros = 0;
  Lines lines;
};

// Has the tables NOTES (ID, NOTE), DOCS (ID, TITLE, BODY: a CLOB), ITEMS with every type that the
// redo spells, and TALLY without a key. OTHER is not captured.
struct World {
  explicit World(std::uint64_t seed = 1, int threads = 1);

  Capture capture() const;

  // Of every kind, leaving some transactions open.
  void work(int steps);

  // Up to `end` (by default the present end), without the bare commits. After a transient error
  // the log is opened again at the last position, as the engine does.
  std::vector<Delivered> read(const std::string& from, std::string end = "");
  Lines read_lines(const std::string& from);

  Database database;
  Server server{database};
  SimulatedSource source{server};
  LogSource& log = *source.log();
  std::string start;      // Pinned before any work.
  std::string position;   // Where read() ended.
  int interruptions = 0;  // Transient errors that read() met.
};

Scn scn_of(const std::string& position);
std::string line_of(const Data& row);

// The error's message, if it is of that kind.
std::string failure(ErrorKind kind, const std::function<void()>& work);

inline testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

}  // namespace rowtide::logminer
