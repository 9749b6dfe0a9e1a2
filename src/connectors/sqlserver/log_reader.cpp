#include "connectors/sqlserver/log_reader.h"

#include <algorithm>
#include <thread>

#include "connectors/sqlserver/log_cdc.h"
#include "connectors/sqlserver/log_tracking.h"

namespace rowtide::sqlserver {
namespace {

using Clock = std::chrono::steady_clock;

// Between polls, growing while there is nothing new.
constexpr std::chrono::milliseconds kShortestPause{20};
constexpr std::chrono::milliseconds kLongestPause{250};

class PollingReader : public LogReader {
 public:
  PollingReader(odbc::Lease connection, const Capture& capture, const Position& position)
      : reading_(std::move(connection), capture, position) {
    if (reading_.uses(Mechanism::Cdc)) {
      feeds_.push_back(make_cdc_feed(reading_));
    }
    if (reading_.uses(Mechanism::Tracking)) {
      feeds_.push_back(make_tracking_feed(reading_));
    }
    for (const std::unique_ptr<Feed>& feed : feeds_) {
      feed->verify();
    }
  }

  const LogEvent& next(std::chrono::milliseconds patience) override {
    while (delivering_ == nullptr || !delivering_->next()) {
      delivering_ = nullptr;
      if (patience.count() == 0 || (turn_ == 0 && !await_round(patience))) {
        return reading_.event = {};
      }
      Feed& feed = *feeds_[turn_];
      turn_ = (turn_ + 1) % feeds_.size();
      delivering_ = feed.poll() ? &feed : nullptr;
      pause_ = delivering_ != nullptr ? kShortestPause : pause_;
      patience = turn_ == 0 && delivering_ == nullptr ? std::chrono::milliseconds(0) : patience;
    }
    return reading_.event;
  }

  // The server keeps changes for a fixed time, whoever has read them.
  void acknowledge(const std::string& /*position*/) override {}

 private:
  bool await_round(std::chrono::milliseconds patience) {
    std::this_thread::sleep_until(std::min(next_round_, Clock::now() + patience));
    if (Clock::now() < next_round_) {
      return false;
    }
    next_round_ = Clock::now() + pause_;
    pause_ = std::min(2 * pause_, kLongestPause);
    return true;
  }

  Reading reading_;
  std::vector<std::unique_ptr<Feed>> feeds_;
  std::size_t turn_ = 0;
  Feed* delivering_ = nullptr;
  Clock::time_point next_round_;
  std::chrono::milliseconds pause_ = kShortestPause;
};

}  // namespace

std::unique_ptr<LogReader> open_log_reader(odbc::Lease connection, const Capture& capture,
                                           const Position& position) {
  return std::make_unique<PollingReader>(std::move(connection), capture, position);
}

}  // namespace rowtide::sqlserver
