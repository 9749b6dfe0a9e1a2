#include "app/command_line.h"

#include <CLI/CLI.hpp>
#include <array>

#include "app/console.h"
#include "app/pipeline_file.h"
#include "app/vocabulary.h"
#include "core/secrets.h"

namespace rowtide::app {
namespace {

using Form = TableKey::Form;
using Words = std::vector<std::string>;

struct CommandHelp {
  Command command;
  const char* name;
  const char* summary;
  const char* example;
};

constexpr auto kCommands = std::to_array<CommandHelp>({
    {Command::Sync, "sync", "Bring the target in step with the source",
     "postgres://app@db/shop mongodb://docs/shop --cursor updated_at"},
    {Command::Check, "check", "Show the plan and every problem with its fix; changes nothing",
     "shop.yaml"},
    {Command::Verify, "verify", "Compare source and target; --repair mends what differs",
     "shop.yaml --repair"},
    {Command::Status, "status", "Show each table's position, lag and errors, and the last runs",
     "shop.yaml --json"},
    {Command::Resync, "resync", "Copy tables again, also beside a running sync",
     "shop.yaml --table orders --where \"id < 1000\""},
    {Command::Rewind, "rewind", "Set a table's position",
     "shop.yaml --table orders --to 2026-12-24"},
    {Command::Drop, "drop", "Remove the pipeline's state, slot and publication; leaves the data",
     "shop.yaml"},
    {Command::Init, "init", "Print a pipeline file with the keys and cursors that it finds",
     "postgres://app@db/shop sqlite:copy.db > shop.yaml"},
    {Command::Demo, "demo", "Try Rowtide on a small SQLite shop in a scratch folder", ""},
});

constexpr const char* kFooter =
    "Every command but demo takes PIPELINE.yaml or SOURCE TARGET, where each of the two is\n"
    "  postgres://user@host/db   mongodb://host/db   sqlite:PATH\n\n"
    "Start with `rowtide demo`. `rowtide COMMAND --help` lists a command's options.\n"
    "Exit status: 0 done, 1 a run failed, 2 wrong usage or configuration, 3 differences found.";

// CLI11 only collects the words. They are judged here, by the code that judges a pipeline file.
CLI::Option* add_value(CLI::App& app, const std::string& flag, std::string_view placeholder,
                       std::string_view help) {
  return app.add_option(flag, CLI::callback_t(), std::string(help))
      ->option_text(std::string(placeholder))
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_switch(CLI::App& app, const std::string& flag, const std::string& help) {
  app.add_flag(flag, help)->disable_flag_override();
}

void add_output_options(CLI::App& app) {
  add_switch(app, "--json", "Print the result, or the error, as one JSON object");
  add_switch(app, "-v,--verbose", "Log what happens; twice for more");
  add_value(app, "--log-level", "LEVEL", "trace, debug, info, warn (the default), error or off");
}

void add_own_options(CLI::App& app, Command command) {
  if (command == Command::Sync) {
    add_switch(app, "-f,--follow", "Keep going until SIGINT or SIGTERM");
    add_value(app, "--interval", "DURATION", "Time between polls with --follow (1s)");
  } else if (command == Command::Verify) {
    add_switch(app, "--repair", "Mend the rows that differ");
  } else if (command == Command::Resync) {
    add_value(app, "--where", "FILTER", "Copy only these rows again");
  } else if (command == Command::Rewind) {
    add_value(app, "--to", "VALUE", "The next sync reads what comes after this cursor value");
  }
}

void add_pipeline_options(CLI::App& app, Command command) {
  add_value(app, "endpoints", "", "PIPELINE.yaml, or the URLs SOURCE TARGET")
      ->expected(0, CLI::detail::expected_max_vector_size)
      ->allow_extra_args();
  add_value(app, "-t,--table", "NAME", "A table, glob or /regex/ to work on; repeatable");
  add_value(app, "--skip-table", "NAME", "A table, glob or /regex/ to leave out; repeatable");
  add_value(app, "--name", "NAME",
            "Names the pipeline's state (the file's or the database's name)");
  add_value(app, "--param", "NAME=VALUE", "Set a parameter of the file; repeatable");
  add_value(app, "--mask-key", "KEY", "Key of the hash transform; or set ROWTIDE_MASK_KEY");
  add_value(app, "--workers", "N", "Most connections to a side (by this machine's cores)");
  add_switch(app, "--take-over", "End another run of this pipeline instead of waiting for it");
  for (const TableKey& key : table_keys()) {
    const std::string flag = flag_for(key.name);
    if (key.form == Form::None || (key.name == "where" && command == Command::Resync)) {
      continue;
    }
    const std::string help(key.help);
    (key.form == Form::Switch ? app.add_flag(flag, help)
                              : add_value(app, flag, key.placeholder, help))
        ->group("Table keys (each sets the default for all tables)");
  }
}

class Help : public CLI::Formatter {
 public:
  Help() {
    column_width(34);
    label("SUBCOMMAND", "COMMAND");
  }

  std::string make_usage(const CLI::App* app, std::string name) const override {
    const char* const rest = app->get_parent() == nullptr ? " COMMAND ..."
                             : app->get_name() == "demo"  ? ""
                                                          : " (PIPELINE.yaml | SOURCE TARGET)";
    return "\nUsage: " + name + rest + " [OPTIONS]\n";
  }

  std::string make_positionals(const CLI::App* /*app*/) const override { return ""; }
};

void describe_commands(CLI::App& app) {
  app.formatter(std::make_shared<Help>());
  app.allow_extras()->require_subcommand(0, 1)->footer(kFooter);
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", "rowtide " ROWTIDE_VERSION "\n")
      ->description("Print the version");
  add_output_options(app);
  for (const auto& [command, name, summary, example] : kCommands) {
    CLI::App& sub = *app.add_subcommand(name, summary)->group("Commands");
    sub.footer(command == Command::Demo ? ""
                                        : fmt::format("Example:\n  rowtide {} {}", name, example));
    add_own_options(sub, command);
    if (command != Command::Demo) {
      add_pipeline_options(sub, command);
    }
    add_output_options(sub);
  }
}

// What was given for one command's flags, on either side of the command's name.
class Given {
 public:
  explicit Given(const CLI::App& command) : command_(command) {}

  Words all(const std::string& flag) const {
    Words words;
    for (const CLI::App* app = &command_; app != nullptr; app = app->get_parent()) {
      if (const CLI::Option* const option = app->get_option_no_throw(flag)) {
        words.insert(words.end(), option->results().begin(), option->results().end());
      }
    }
    if (std::ranges::count(words, "") > 0) {
      refuse_line(0, (flag.starts_with('-') ? flag : "an argument") + " is empty");
    }
    return words;
  }

  bool has(const std::string& flag) const { return !all(flag).empty(); }

  // Its text is empty if the flag was not given.
  Node one(const std::string& flag) const {
    const Words words = all(flag);
    Node node = Node::of_text(words.empty() ? "" : words.front());
    node.key = flag;
    if (words.size() > 1) {
      node.refuse("is given more than once", "Keep one; a pipeline file can set it per table.");
    }
    return node;
  }

 private:
  const CLI::App& command_;
};

[[noreturn]] void refuse_unknown(const CLI::App& app, const std::string& word) {
  Words known;
  if (word.starts_with('-')) {
    const std::string flag = word.substr(0, word.find('='));
    for (const CLI::Option* option : app.get_options()) {
      known.push_back(option->get_name());
    }
    refuse_line(0, fmt::format("{} has no option {}", app.get_name(), flag),
                advice(WordKind::Flag, flag, known));
  }
  if (app.get_parent() != nullptr) {
    refuse_line(0, app.get_name() + " takes no arguments");
  }
  if (word == "serve" || word == "import") {
    refuse_line(0, word + " is not available in this version");
  }
  for (const CommandHelp& command : kCommands) {
    known.emplace_back(command.name);
  }
  refuse_line(0, "there is no command " + in_quotes(word), advice(WordKind::Command, word, known));
}

void refuse_leftovers(const CLI::App& app) {
  for (const std::string& word : app.remaining()) {
    if (word != "--") {
      refuse_unknown(app, word);
    }
  }
}

log::Level read_log_level(const Given& given) {
  if (given.has("--log-level")) {
    return static_cast<log::Level>(
        read_choice(given.one("--log-level"), {"trace", "debug", "info", "warn", "error", "off"}));
  }
  const auto louder = static_cast<int>(given.all("--verbose").size());
  return static_cast<log::Level>(std::max(0, static_cast<int>(log::Level::Warn) - louder));
}

Parameters read_parameters(const Given& given) {
  Parameters parameters;
  for (const std::string& pair : given.all("--param")) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos ||
        !parameters.emplace(pair.substr(0, equals), pair.substr(equals + 1)).second) {
      refuse_line(0, "--param takes NAME=VALUE, once for a name");
    }
  }
  return parameters;
}

std::vector<TableFlag> read_table_flags(const Given& given, Command command) {
  std::vector<TableFlag> flags;
  for (const TableKey& key : table_keys()) {
    const std::string flag = flag_for(key.name);
    if (given.has(flag) && (key.name != "where" || command != Command::Resync)) {
      const bool repeats = key.form == Form::List || key.form == Form::Pairs;
      flags.push_back({&key, repeats ? node_of_flag(key, given.all(flag)) : given.one(flag)});
    }
  }
  return flags;
}

void read_own_options(const Given& given, CommandLine& line) {
  line.repair = given.has("--repair");
  line.sync.follow = given.has("--follow");
  if (given.has("--interval")) {
    line.sync.interval = read_duration(given.one("--interval"));
    if (!line.sync.follow) {
      refuse_line(0, "--interval needs --follow");
    }
  }
  if (line.command == Command::Resync) {
    line.resync_where = given.one("--where").text;
  }
  if ((line.command == Command::Resync || line.command == Command::Rewind) && line.tables.empty()) {
    refuse_line(0, "no table is named", "Add --table NAME, or --table '*' for all of them.");
  }
  line.rewind_to = given.one("--to").text;
  if (line.command == Command::Rewind && line.rewind_to.empty()) {
    refuse_line(0, "rewind needs a position", "Add --to VALUE, such as --to 2026-12-24.");
  }
}

CommandLine read_options(const Given& given, Command command) {
  CommandLine line{.command = command};
  line.mask_key = given.one("--mask-key").text;
  register_secret(line.mask_key);
  line.endpoints = given.all("endpoints");
  line.table_flags = read_table_flags(given, command);
  line.tables = given.all("--table");
  line.skipped_tables = given.all("--skip-table");
  line.parameters = read_parameters(given);
  line.name = given.one("--name").text;
  if (given.has("--workers")) {
    line.workers = static_cast<int>(given.one("--workers").as_count(kMaxWorkers));
  }
  line.take_over = given.has("--take-over");
  line.log_level = read_log_level(given);
  read_own_options(given, line);
  return line;
}

}  // namespace

CommandLine parse_command_line(const std::vector<std::string>& arguments) {
  std::ranges::for_each(arguments, remember_passwords);
  CLI::App app("Rowtide keeps one database in step with another.", "rowtide");
  describe_commands(app);
  Words reversed(arguments.rbegin(), arguments.rend());
  if (!reversed.empty() && reversed.back() == "help") {
    reversed.pop_back();
    reversed.insert(reversed.begin(), "--help");
  }
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    return {.reply = app.help()};
  } catch (const CLI::CallForVersion& version) {
    return {.reply = version.what()};
  } catch (const CLI::ParseError& error) {
    refuse_line(0, error.what(), "--help lists the options.");
  }
  refuse_leftovers(app);
  for (const CommandHelp& command : kCommands) {
    if (const CLI::App& sub = *app.get_subcommand(command.name); sub.parsed()) {
      refuse_leftovers(sub);
      return read_options(Given(sub), command.command);
    }
  }
  print_aside(app.help());
  refuse_line(0, "no command is given");
}

}  // namespace rowtide::app
