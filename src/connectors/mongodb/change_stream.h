// The events of a database's change stream, a page at a time, with the next page on its way.
#pragma once

#include <chrono>
#include <future>
#include <vector>

#include "connectors/mongodb/database.h"
#include "connectors/mongodb/position.h"
#include "core/log_source.h"

namespace rowtide::mongodb {

// True if the collection keeps each document's image from before and after a change.
bool keeps_images(const Collection& collection);

inline bool is_keyed_by_own_id(const Table& table) {
  return table.key.size() == 1 && table.key[0] == kId;
}

class ChangeStream {
 public:
  // The first events may be those at `from` itself. Goes on past a dropped database.
  ChangeStream(Database& database, const Capture& capture, const Position& from);
  ChangeStream(const ChangeStream&) = delete;
  ChangeStream& operator=(const ChangeStream&) = delete;
  ~ChangeStream();

  // Replaces the page. False if no other came in time.
  bool turn_page(std::chrono::steady_clock::time_point deadline);

  const std::vector<Element>& events() const { return events_; }

  // No event at or before this time is still to come after this page.
  ClusterTime complete_to() const { return complete_to_; }

 private:
  Bson opening(std::string_view option, const Bson& start) const;
  void take(Reply reply);
  void request();

  Database& database_;
  Lease connection_;
  Bson options_ = doc();
  Bson stages_;
  Reply reply_;
  std::vector<Element> events_;
  ClusterTime complete_to_ = 0;
  int page_size_ = 0;
  int quiet_pages_ = 0;
  bool behind_ = false;
  std::future<Reply> coming_;
};

}  // namespace rowtide::mongodb
