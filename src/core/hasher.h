// Hashes a sequence of small fields in one pass. The state stores the results: never change them.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <bit>
#include <cstring>
#include <string_view>

#include "core/digits.h"
#include "core/row_hash.h"

namespace rowtide {

static_assert(std::endian::native == std::endian::little);

inline Hash128 hash_bytes(std::string_view bytes, std::uint64_t seed = 0) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return {hash.low64, hash.high64};
}

// Gathers fields in a buffer, since one call of XXH3 costs far less than its streaming form.
class Hasher {  // NOLINT(*-member-init): only the part of the buffer in use is read
 public:
  template <typename Field>
  void add(const Field& field) {
    std::memcpy(reserve(sizeof(field)), &field, sizeof(field));
  }

  void add_bytes(std::string_view bytes) {
    add(static_cast<std::uint32_t>(bytes.size()));
    if (bytes.size() > kLongestInline) {
      add(hash_bytes(bytes));
    } else if (!bytes.empty()) {
      std::memcpy(reserve(bytes.size()), bytes.data(), bytes.size());
    }
  }

  // The same for every spelling of one number.
  void add_digits(const Digits& digits) {
    add(digits.negative);
    add(digits.exponent);
    add(static_cast<std::uint32_t>(digits.count()));
    for (const std::string_view part : {digits.head, digits.tail}) {
      for (const char digit : part) {
        add(digit);
      }
    }
  }

  Hash128 finish() const { return hash_bytes({buffer_.data(), used_}); }

 private:
  static constexpr std::size_t kLongestInline = 128;

  char* reserve(std::size_t size) {
    if (used_ + size > buffer_.size()) {
      const Hash128 so_far = finish();
      std::memcpy(buffer_.data(), &so_far, sizeof(so_far));
      used_ = sizeof(so_far);
    }
    used_ += size;
    return buffer_.data() + used_ - size;
  }

  std::array<char, 1024> buffer_;
  std::size_t used_ = 0;
};

}  // namespace rowtide
