// The one list of table keys, which serves pipeline files, flags and --help alike.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/node.h"
#include "engine/pipeline.h"

namespace rowtide::app {

struct TableKey {
  // How its flag is written.
  enum class Form : std::uint8_t {
    None,    // It has no flag.
    Switch,  // --flag
    Value,   // --flag x
    List,    // --flag a,b, or repeated.
    Pairs,   // --flag a=x,b=y, or repeated.
  };

  std::string_view name;
  Form form;
  std::string_view placeholder;
  std::string_view help;
  void (*set)(TableOptions& options, const Node& value);  // Throws Configuration.
};

std::span<const TableKey> table_keys();

// Null if there is none.
const TableKey* find_table_key(std::string_view name);

// Sets the keys of a pipeline file's map. Throws Configuration for one that is unknown or wrong.
void set_table_keys(TableOptions& options, const Node& map);

// What a file would hold for the values that the key's flag was given, one per occurrence.
Node node_of_flag(const TableKey& key, const std::vector<std::string>& values);

// Both refuse a value that is not one.
std::chrono::milliseconds read_duration(const Node& value);
std::size_t read_choice(const Node& value, const std::vector<std::string>& words);

}  // namespace rowtide::app
