// Numbers the top-level fields of documents. Quickest when they come in the same order each time.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace rowtide::mongodb {

class FieldIndex {
 public:
  static constexpr std::size_t kUnknown = static_cast<std::size_t>(-1);

  FieldIndex() = default;
  FieldIndex(const FieldIndex&) = delete;
  FieldIndex& operator=(const FieldIndex&) = delete;

  // Numbers count up from 0; a name that is already there keeps its own.
  std::size_t add(std::string_view name) {
    if (const auto found = numbers_.find(name); found != numbers_.end()) {
      return found->second;
    }
    const std::size_t number = views_.size();
    views_.emplace_back(names_.emplace_back(name));
    numbers_.emplace(views_.back(), number);
    followers_.push_back(0);
    return number;
  }

  std::size_t find(std::string_view name) {
    if (views_.empty()) {
      return kUnknown;
    }
    std::size_t& guess = followers_[last_];
    if (views_[guess] != name) {
      const auto found = numbers_.find(name);
      if (found == numbers_.end()) {
        return kUnknown;
      }
      guess = found->second;
    }
    last_ = guess;
    return last_;
  }

 private:
  std::deque<std::string> names_;
  std::vector<std::string_view> views_;
  std::unordered_map<std::string_view, std::size_t> numbers_;
  std::vector<std::size_t> followers_;  // The field that came after each one last time.
  std::size_t last_ = 0;
};

}  // namespace rowtide::mongodb
