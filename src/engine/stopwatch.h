// Time since construction.
#pragma once

#include <chrono>
#include <cstdint>

namespace rowtide {

class Stopwatch {
 public:
  std::chrono::steady_clock::duration elapsed() const {
    return std::chrono::steady_clock::now() - start_;
  }
  double seconds() const { return std::chrono::duration<double>(elapsed()).count(); }
  std::int64_t micros() const {
    return std::chrono::duration_cast<std::chrono::microseconds>(elapsed()).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace rowtide
