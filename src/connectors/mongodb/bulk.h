// A command that ends in an array of documents, built in the buffer that it is sent from.
#pragma once

#include <cstddef>
#include <string_view>

#include "connectors/mongodb/bson.h"

namespace rowtide::mongodb {

class Bulk {
 public:
  // No command grows past this but by its first item, so that each stays under the server's limit.
  static constexpr std::size_t kMaxBytes = std::size_t{4} * 1024 * 1024;

  // Empties it, keeping its memory unless a huge document made it large.
  void start(const Bson& head, std::string_view array);

  // `write` puts a value into the buffer and returns its tag. False if there is no room, in which
  // case nothing was added; nor is anything if `write` throws.
  template <typename Write>
  bool add(const Write& write) {
    buffer_.truncate(end_);
    const std::size_t tag = buffer_.item(count_);
    buffer_.patch(tag, write(buffer_));
    if (count_ > 0 && buffer_.size() > kMaxBytes) {
      return false;
    }
    end_ = buffer_.size();
    ++count_;
    return true;
  }

  bool add_value(const Element& value) {
    return add([&](Buffer& out) {
      out.append(value.bytes);
      return value.tag;
    });
  }

  std::size_t count() const { return count_; }
  std::size_t bytes() const { return end_; }

  // These end the command and give it, or its array. Valid until it changes.
  Element command();
  Element items();

 private:
  Buffer buffer_;
  std::size_t array_ = 0;
  std::size_t end_ = 0;
  std::size_t count_ = 0;
};

}  // namespace rowtide::mongodb
