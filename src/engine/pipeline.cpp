#include "engine/pipeline.h"

#include <array>

namespace rowtide {

const char* name_of(Mode mode) {
  static constexpr std::array kNames{"full", "cursor", "log"};
  return kNames.at(static_cast<std::size_t>(mode));
}

const char* name_of(WriteStrategy write) {
  static constexpr std::array kNames{"merge", "replace", "append"};
  return kNames.at(static_cast<std::size_t>(write));
}

const char* name_of(Deletes deletes) {
  static constexpr std::array kNames{"apply", "soft", "keep"};
  return kNames.at(static_cast<std::size_t>(deletes));
}

}  // namespace rowtide
