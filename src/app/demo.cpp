#include "app/demo.h"

#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <system_error>

#include "app/output.h"
#include "core/printable.h"
#include "core/text.h"

namespace rowtide::app {
namespace {

constexpr const char* kShop = R"(DROP TABLE IF EXISTS orders;
DROP TABLE IF EXISTS customers;
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, email TEXT,
                        updated_at TIMESTAMP NOT NULL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers,
                     status TEXT NOT NULL, cents INTEGER NOT NULL, updated_at TIMESTAMP NOT NULL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
INSERT INTO customers
SELECT i, 'Customer ' || i, 'customer' || i || '@example.com', datetime('now', -i || ' hours')
FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
INSERT INTO orders
SELECT i, 1 + i % 500, 'paid', 499 + i * 37 % 20000, datetime('now', -i || ' minutes') FROM n;
)";

std::string enter_scratch_folder() {
  const char* const parent = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe)
  std::string folder =
      fmt::format("{}/rowtide-demo-XXXXXX", parent != nullptr && *parent != '\0' ? parent : "/tmp");
  if (mkdtemp(folder.data()) == nullptr || chdir(folder.c_str()) != 0) {
    throw Error(ErrorKind::Failed,
                fmt::format("cannot make {}: {}", folder, std::generic_category().message(errno)),
                "Set TMPDIR to a folder that you can write to.");
  }
  return printable(folder);
}

void run_sql(const char* path, const char* sql) {
  sqlite3* handle = nullptr;
  const int opened = sqlite3_open(path, &handle);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> database(handle, sqlite3_close);
  if (opened != SQLITE_OK || sqlite3_exec(handle, sql, nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw Error(ErrorKind::Failed, fmt::format("{}: {}", path, sqlite3_errmsg(handle)));
  }
}

struct Transcript {
  void (*say)(std::string_view);
  Outcome (*execute)(const std::vector<std::string>&);

  void sql(const char* path, const char* statement) const {
    say(fmt::format("$ sqlite3 {} \"{}\"\n", path, statement));
    run_sql(path, statement);
  }

  void rowtide(std::vector<std::string> words, int expected = kExitDone) const {
    words.insert(words.begin() + 1, {"sqlite:shop.db", "sqlite:copy.db", "--cursor", "updated_at"});
    say("$ rowtide " + join(words, " ") + "\n");
    const Outcome outcome = execute(words);
    say(as_text(outcome));
    if (const std::vector<Failure> failures = failures_of(outcome); !failures.empty()) {
      const Error& first = failures.front().error;
      throw Error(first.kind(), first.what(), first.hint());
    }
    if (exit_status(outcome) != expected) {
      throw Error(ErrorKind::Failed, "the demo's last step did not end as it should");
    }
  }
};

}  // namespace

std::string run_demo(void (*say)(std::string_view text),
                     Outcome (*execute)(const std::vector<std::string>& arguments)) {
  const Transcript show{say, execute};
  const std::string folder = enter_scratch_folder();
  say(fmt::format("# A small shop in SQLite.\n$ cd '{}'\n$ sqlite3 shop.db < shop.sql\n", folder));
  std::ofstream("shop.sql") << kShop;
  run_sql("shop.db", kShop);

  say("\n# The first sync creates the tables and copies every row.\n");
  show.rowtide({"sync"});

  say("\n# Three orders ship, a customer signs up, and an order is deleted.\n");
  show.sql("shop.db",
           "UPDATE orders SET status = 'shipped', updated_at = datetime('now') WHERE id <= 3");
  show.sql("shop.db", "INSERT INTO customers VALUES (501, 'Ada', NULL, datetime('now'))");
  show.sql("shop.db", "DELETE FROM orders WHERE id = 42");

  say("\n# The next sync moves only what changed, and finds the deleted row too.\n");
  show.rowtide({"sync"});

  say("\n# Someone edits the copy. verify names the row, and --repair mends it.\n");
  show.sql("copy.db", "UPDATE orders SET cents = 0 WHERE id = 7");
  show.rowtide({"verify"}, kExitDifferences);
  show.rowtide({"verify", "--repair"});
  show.rowtide({"verify"});
  return fmt::format(
      "\n# Both files are still in {}.\n"
      "# The same commands take postgres:// and mongodb:// URLs.\n",
      folder);
}

}  // namespace rowtide::app
