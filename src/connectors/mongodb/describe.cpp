#include "connectors/mongodb/describe.h"

#include <algorithm>
#include <set>

#include "connectors/mongodb/cursor.h"
#include "connectors/mongodb/decoder.h"
#include "connectors/mongodb/filter.h"
#include "connectors/mongodb/values.h"
#include "core/text.h"

namespace rowtide::mongodb {
namespace {

constexpr int kSampleSize = 100;
constexpr std::string_view kWholeColumn = "$document";

using Catalog = std::map<std::string, Collection>;

bool touches_id(const Element& names) {
  const auto is_id = [](std::string_view path) { return path == kId || path.starts_with("_id."); };
  for (const Element& name : names) {
    if (names.tag == Tag::Array ? is_id(name.text()) : is_id(name.name)) {
      return true;
    }
  }
  return is_id(names.text());
}

// Whether `_id` is sure to be unique after a pipeline. If it were taken for a key after an
// $unwind, documents would overwrite each other.
bool keeps_id_unique(const Element& pipeline, bool unique) {
  static const std::set<std::string_view> kChoosing{"$match", "$sort", "$limit", "$skip"};
  for (const Element& item : pipeline) {
    const Element stage = item.first();
    if (stage.name == "$group" || stage.name == "$sortByCount" || stage.name == "$bucket") {
      unique = true;
    } else if (stage.name == "$project") {
      unique = unique && (!touches_id(stage) || stage[kId].integer() != 0);
    } else if (stage.name == "$set" || stage.name == "$addFields" || stage.name == "$unset") {
      unique = unique && !touches_id(stage);
    } else if (stage.name == "$lookup" || stage.name == "$graphLookup") {
      unique = unique && !touches_id(stage["as"]);
    } else {
      unique = unique && kChoosing.contains(stage.name);
    }
  }
  return unique;
}

bool has_unique_id(const Catalog& catalog, const std::string& name) {
  const auto found = catalog.find(name);
  if (found == catalog.end() || found->second.type != "view") {
    return found != catalog.end() && found->second.type == "collection";
  }
  const Element options = found->second.options.view();
  return keeps_id_unique(options["pipeline"],
                         has_unique_id(catalog, std::string(options["viewOn"].text())));
}

// Gives the number of documents as `count`, without reading them.
Bson count_stage() {
  return doc("$collStats", doc("count", doc()));
}

// Reduces documents to one small example of each field and type, in the order of the fields.
Bson example_stages() {
  const auto is = [](const char* type) { return doc("$eq", list({doc("$type", "$f.v"), type})); };
  const auto branch = [](const Bson& condition, const Bson& example) {
    return doc({{"case", condition}, {"then", literal(example)}});
  };
  const Bson long_binary = doc(
      "$cond", list({is("binData"), doc("$gt", list({doc("$binarySize", "$f.v"), 16})), false}));
  const Bson branches =
      list({branch(is("string"), ""), branch(is("object"), doc()), branch(is("array"), list()),
            branch(long_binary, to_bson(Cell::of_bytes(Kind::Bytes, "")))});
  const Bson example = doc("$switch", doc({{"branches", branches}, {"default", "$f.v"}}));
  return list({doc("$replaceWith", doc("f", doc("$objectToArray", "$$ROOT"))),
               doc("$unwind", doc({{"path", "$f"}, {"includeArrayIndex", "place"}})),
               doc("$group", doc({{kId, doc({{"name", "$f.k"}, {"type", doc("$type", "$f.v")}})},
                                  {"place", doc("$max", "$place")},
                                  {"example", doc("$first", example)}})),
               doc("$sort", doc({{"place", 1}, {kId, 1}}))});
}

// The documents that have a field of this name in any case, with a value if `valued`.
Bson having_field(const std::string& name, bool valued) {
  const Bson test =
      doc("$and", list({doc("$eq", list({doc("$toLower", "$$this.k"), literal(lower(name))})),
                        valued ? doc("$ne", list({"$$this.v", nullptr})) : Bson()}));
  const Bson tests = doc("$map", doc({{"input", doc("$objectToArray", "$$ROOT")}, {"in", test}}));
  return match(doc("$expr", doc("$anyElementTrue", list({tests}))));
}

const Column* find_as_typed(const Table& table, const std::string& name) {
  if (const Column* exact = table.find(name)) {
    return exact;
  }
  const auto found = std::ranges::find_if(
      table.columns, [&](const Column& column) { return equal_ignoring_case(column.name, name); });
  return found == table.columns.end() ? nullptr : &*found;
}

// One table on its way to being described.
class Draft {
 public:
  Draft(const DescribeRequest& request, const Catalog& catalog) : request_(request) {
    const Collection& collection = catalog.at(request.name.table);
    table_.name = request.name;
    table_.query = request.query;
    table_.loose = true;
    table_.is_view = collection.type != "collection";
    table_.version = collection.uuid;
    keyed_ =
        keeps_id_unique(parse_pipeline(table_).view(), has_unique_id(catalog, request.name.table));
    whole_ = keyed_ && request.fidelity == Fidelity::Whole;
    if (whole_ == has_whole(request.known)) {
      std::ranges::copy_if(request.known, std::back_inserter(table_.columns),
                           [](const Column& column) { return column.name != kWholeColumn; });
    }
    unsampled_ = table_.columns.empty();
    if (table_.find(kId) == nullptr && (keyed_ || unsampled_)) {
      table_.columns.insert(table_.columns.begin(), {std::string(kId), Type::of(Kind::Null)});
    }
    mark_native();
  }

  // Round 0 samples. Round 1 searches for needed fields that it missed, and round 2 for a value of
  // those that had none.
  std::vector<Question> questions(int round) const {
    std::vector<Question> asked;
    if (round == 0 && is_stored()) {
      asked.push_back({.collection = table_.name.table, .pipeline = list({count_stage()})});
    }
    if (round == 0 && unsampled_) {
      asked.push_back(sample({}));
      if (is_stored()) {
        asked.push_back(sample(doc("$sort", doc(kId, -1))));
      }
    }
    for (const std::string& name : round == 0 ? std::vector<std::string>() : request_.needed) {
      const Column* column = find_as_typed(table_, name);
      if (round == 1 ? column == nullptr : column != nullptr && column->type.kind == Kind::Null) {
        asked.push_back(sample(having_field(name, round == 2)));
      }
    }
    return asked;
  }

  void learn(const std::vector<Bson>& answers) {
    Decoder decoder(Side::Source, table_, table_.columns, true);
    Batch scratch(table_.columns.size());
    for (const Bson& answer : answers) {
      if (const Element count = answer.view()["count"]) {
        table_.estimated_rows = std::max<std::int64_t>(table_.estimated_rows, 0) + count.integer();
        continue;
      }
      const Bson example = doc(answer.view()[kId]["name"].text(), answer.view()["example"]);
      scratch.clear();
      decoder.decode(example.view(), scratch.add_row(), scratch.arena());
    }
    absorb_columns(table_, decoder.growth());
    mark_native();
  }

  Table finish() {
    if (keyed_) {
      table_.key = {std::string(kId)};
      table_.columns[table_.key_indexes()[0]].nullable = false;
    } else if (table_.columns.size() > 1) {
      std::erase_if(table_.columns, [](const Column& column) {
        return column.name == kId && column.type.kind == Kind::Null;
      });
    }
    if (whole_) {
      std::erase_if(table_.columns, [&](const Column& column) {
        return column.name != kId && std::ranges::none_of(request_.needed, [&](const auto& name) {
                 return equal_ignoring_case(name, column.name);
               });
      });
      table_.columns.push_back({.name = std::string(kWholeColumn),
                                .type = Type::of(Kind::Native),
                                .nullable = false,
                                .role = Role::Whole});
    }
    return std::move(table_);
  }

 private:
  bool is_stored() const { return !table_.is_view && table_.query.empty(); }

  Question sample(const Bson& choice) const {
    Bson pipeline = parse_pipeline(table_);
    pipeline.push(choice).push(doc("$limit", kSampleSize)).push_all(example_stages());
    return {table_.name.table, std::move(pipeline), !is_stored()};
  }

  void mark_native() {
    for (Column& column : table_.columns) {
      column.definition = request_.fidelity == Fidelity::Portable ? "" : kNativeColumn;
    }
  }

  const DescribeRequest& request_;
  Table table_;
  bool keyed_ = false;
  bool whole_ = false;
  bool unsampled_ = false;
};

// A collection that the user may not read is described as empty, for check() to report.
void run_round(Database& database, std::vector<std::optional<Draft>>& drafts, int round) {
  std::vector<Question> questions;
  std::vector<Draft*> askers;
  for (std::optional<Draft>& draft : drafts) {
    for (Question& question : draft ? draft->questions(round) : std::vector<Question>()) {
      question.optional = true;
      questions.push_back(std::move(question));
      askers.push_back(&*draft);
    }
  }
  const auto answers = ask(*database.lease(), questions);
  for (std::size_t i = 0; i < answers.size(); ++i) {
    askers[i]->learn(answers[i]);
  }
}

}  // namespace

std::vector<std::optional<Table>> describe_collections(
    Database& database, const std::vector<DescribeRequest>& requests) {
  const Catalog catalog = database.collections();
  std::vector<std::optional<Draft>> drafts(requests.size());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    if (catalog.contains(requests[i].name.table)) {
      drafts[i].emplace(requests[i], catalog);
    }
  }
  for (int round = 0; round < 3; ++round) {
    run_round(database, drafts, round);
  }
  std::vector<std::optional<Table>> tables;
  tables.reserve(drafts.size());
  for (std::optional<Draft>& draft : drafts) {
    tables.push_back(draft ? std::optional(draft->finish()) : std::nullopt);
  }
  return tables;
}

}  // namespace rowtide::mongodb
