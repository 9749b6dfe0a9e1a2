// A file without a name in TMPDIR, made on first use. It goes with its process, however that ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rowtide {

class TemporaryFile {
 public:
  TemporaryFile() = default;
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { clear(); }

  // Returns where the bytes begin.
  std::int64_t append(std::string_view bytes);
  void read(std::int64_t offset, char* out, std::size_t size) const;

  // Gives the room of these bytes back, where the file system can.
  void discard(std::int64_t offset, std::size_t size) const;
  void clear();

 private:
  int file_ = -1;
  std::int64_t size_ = 0;
};

}  // namespace rowtide
