#include "app/command_line.h"

#include <gmock/gmock.h>

#include "app/setup.h"
#include "tests/app/refusal.h"

namespace rowtide::app {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

Pipeline pipeline_of(const std::string& command, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {command, "sqlite:data/shop.db", "sqlite:copy.db"});
  return make_setup(parse_command_line(flags)).pipeline;
}

std::string refusal(const std::vector<std::string>& flags) {
  return refusal_of([&] { pipeline_of("sync", flags); });
}

TEST(Flags, ListsAndPairsSplitOnlyOutsideParenthesesAndQuotes) {
  const TableOptions options =
      pipeline_of("sync",
                  {"--key", "a,b", "--key=c", "--types", "p=numeric(12,2),q=text", "--transform",
                   "e=trim,replace('=,', '),'),f=null", "--transform", "e=hash"})
          .defaults;
  EXPECT_THAT(*options.key, ElementsAre("a", "b", "c"));
  EXPECT_THAT(options.types, ElementsAre(Pair("p", "numeric(12,2)"), Pair("q", "text")));
  EXPECT_THAT(options.transform.at("e"), ElementsAre("trim", "replace('=,', '),')", "hash"));
  EXPECT_THAT(options.transform.at("f"), ElementsAre("null"));
}

TEST(Flags, ValuesMayLookLikeFlagsOrLists) {
  const TableOptions options =
      pipeline_of("sync", {"--since", "-5", "--where", "[a],[b]", "--allow-mass-delete"}).defaults;
  EXPECT_EQ(options.since, "-5");
  EXPECT_EQ(options.where, "[a],[b]");
  EXPECT_EQ(options.allow_mass_delete, true);
}

TEST(Flags, AQueryBelongsToTheTableThatNamesIt) {
  const Pipeline pipeline = pipeline_of("sync", {"--query", "SELECT 1", "--table", "one"});
  EXPECT_EQ(pipeline.name, "shop");
  EXPECT_FALSE(pipeline.defaults.query);
  EXPECT_EQ(pipeline.tables.at(0).options.query, "SELECT 1");
  EXPECT_THAT(refusal({"--query", "SELECT 1"}), HasSubstr("--table"));
}

TEST(Flags, ResyncNarrowsTheRunAndKeepsItsFilterToItself) {
  const Pipeline pipeline = pipeline_of("resync", {"--table", "t", "--where", "id < 5"});
  EXPECT_THAT(pipeline.only, ElementsAre("t"));
  EXPECT_TRUE(pipeline.tables.empty());
  EXPECT_FALSE(pipeline.defaults.where);
}

TEST(Flags, MistakesNameTheRightWord) {
  EXPECT_THAT(refusal({"--primary-key", "id"}), HasSubstr("`--key`"));
  EXPECT_THAT(refusal({"--dry-run"}), HasSubstr("rowtide check"));
  EXPECT_THAT(refusal({"--folow"}), HasSubstr("`--follow`"));
  EXPECT_THAT(refusal({"--write", "upsert"}), HasSubstr("`merge`"));
  EXPECT_THAT(refusal({"--where", "a", "--where", "b"}), HasSubstr("more than once"));
  EXPECT_THAT(refusal({"--where", ""}), HasSubstr("is empty"));
  EXPECT_THAT(refusal({"--rename", "a"}), HasSubstr("COLUMN=VALUE"));
  EXPECT_THAT(refusal_of([] { parse_command_line({"diff"}); }), HasSubstr("`verify`"));
}

TEST(Help, ListsEveryTableKeyThatHasAFlag) {
  const std::string help = parse_command_line({"help", "sync"}).reply;
  for (const TableKey& key : table_keys()) {
    EXPECT_THAT(help, HasSubstr(std::string(key.help)));
  }
}

}  // namespace
}  // namespace rowtide::app
