#include "connectors/mongodb/bulk.h"

namespace rowtide::mongodb {

void Bulk::start(const Bson& head, std::string_view array) {
  if (buffer_.size() > kMaxBytes) {
    const Buffer freed = std::exchange(buffer_, {});
  }
  buffer_.truncate(0);
  buffer_.append(head.view().bytes.substr(0, head.size() - 1));
  buffer_.member(array, Tag::Array);
  array_ = buffer_.open();
  end_ = buffer_.size();
  count_ = 0;
}

Element Bulk::command() {
  buffer_.truncate(end_);
  buffer_.close(array_);
  buffer_.close(0);
  return Element::document(buffer_.view());
}

Element Bulk::items() {
  const std::string_view whole = command().bytes;
  return {Tag::Array, {}, whole.substr(array_, whole.size() - array_ - 1)};
}

}  // namespace rowtide::mongodb
