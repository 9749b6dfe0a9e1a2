#include "core/log.h"

#include <array>
#include <atomic>
#include <cstdio>

#include "core/calendar.h"
#include "core/printable.h"

namespace rowtide::log {
namespace {

constexpr std::array<std::string_view, 5> kLevelNames{"trace", "debug", "info", "warning", "error"};

std::atomic<Level>& threshold() {
  static std::atomic<Level> level{Level::Warn};
  return level;
}

}  // namespace

void set_level(Level level) {
  threshold() = level;
}

bool enabled(Level level) {
  return level != Level::Off && level >= threshold().load(std::memory_order_relaxed);
}

void write(Level level, std::string_view message) {
  if (!enabled(level)) {
    return;
  }
  std::string line;
  append_moment(line, moment_of_micros(Kind::TimestampTz, now_micros()), 3);
  line +=
      fmt::format(" {}: {}\n", kLevelNames.at(static_cast<std::size_t>(level)), printable(message));
  // One call keeps threads' lines apart. A closed standard error must not end the run.
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
}

}  // namespace rowtide::log
