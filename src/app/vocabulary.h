// Help for a word that Rowtide does not know: a slip of the hand, or another tool's name for ours.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rowtide::app {

enum class WordKind : std::uint8_t { Command, Key, Flag, Value };

// "Did you mean X? ", with its space; empty if no candidate is near.
std::string did_you_mean(std::string_view typed, const std::vector<std::string>& known);

// A sentence that names our word for `typed`, else the nearest of `known`, else all of them.
std::string advice(WordKind kind, std::string_view typed, const std::vector<std::string>& known);

// on_bad_row as --on-bad-row.
std::string flag_for(std::string_view key);

}  // namespace rowtide::app
