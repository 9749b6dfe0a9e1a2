#include "engine/run.h"

#include <algorithm>

#include "core/calendar.h"
#include "core/log.h"
#include "core/text.h"
#include "engine/batch_pass.h"
#include "engine/capture.h"
#include "engine/rejects.h"
#include "engine/stream.h"

namespace rowtide {
namespace {

using std::chrono::milliseconds;

constexpr int kMostDoublings = 6;
constexpr std::size_t kIdDigits = 16;

Tables those(Tables tables, const std::function<bool(const TableRun&)>& wanted) {
  std::erase_if(tables, [&](const TableRun* table) { return !wanted(*table); });
  return tables;
}

bool is_logged(const TableRun& table) {
  return table.plan.mode == Mode::Log;
}

bool ends_the_run(const Error& error) {
  return error.kind() == ErrorKind::Fenced || error.kind() == ErrorKind::Interrupted;
}

}  // namespace

Run::Run(const Job& job, const std::string& command, SyncOptions options,
         std::optional<Request> request)
    : job_(job),
      options_(options),
      is_sync_(!request),
      request_(std::move(request)),
      journal_(job, command) {}

SyncReport Run::run() {
  std::optional<Error> error = caught([&] {
    for (run_round({}); options_.follow && !journal_.all_failed(); run_round({})) {
      const auto rest = std::chrono::ceil<milliseconds>(options_.interval - since_poll_.elapsed());
      pause_for(streamed_ ? milliseconds(0) : rest, job_.stop);
      throw_if_stopped(job_.stop);
    }
  });
  // A fenced run must not bring back the runs of a pipeline that was dropped.
  const bool fenced = error && error->kind() == ErrorKind::Fenced;
  const bool target_is_gone = error && error->kind() == ErrorKind::Transient && !state_.known;
  SyncReport report =
      journal_.close(error, (ever_held_ || state_.known) && !fenced && !target_is_gone);
  if (ever_held_) {
    caught([&] { job_.target.release(); });  // The hold ends with the process in any case.
  }
  return report;
}

// Refuses a wrong source before taking the pipeline from the run of the right one.
void Run::connect() {
  endpoints_.target = job_.target.info();
  if (!ever_held_) {
    state_ = load_state(job_.target, job_.pipeline.name);
  }
  endpoints_.source = job_.source.info();
  require_same_source(job_, endpoints_.source, state_);
  if (!ever_held_ && endpoints_.same_database()) {
    survey(job_, endpoints_, state_, {}, growth_);
  }
  job_.target.acquire(job_.pipeline.name, job_.tuning.lock_patience, job_.take_over && !ever_held_);
  holds_ = ever_held_ = true;
  journal_.open();
}

void Run::run_round(Round round) {
  since_poll_ = {};
  for (;;) {
    Outcome outcome = Outcome::Transient;
    const std::optional<Error> error = caught([&] { outcome = attempt(round); });
    const bool patient = options_.follow && ever_held_;
    if (error && (error->kind() != ErrorKind::Transient || round.beside_stream ||
                  (round.failures + 1 >= job_.tuning.attempts && !patient))) {
      throw Error(*error);
    }
    if (outcome == Outcome::Complete) {
      return;
    }
    if (outcome == Outcome::Transient) {
      const milliseconds wait =
          job_.tuning.first_backoff * (1 << std::min(round.failures++, kMostDoublings));
      if (error) {
        log::warn("{}; trying again in {}", error->what(), duration_text(wait));
      }
      holds_ = false;
      pause_for(wait, job_.stop);
    }
    throw_if_stopped(job_.stop);
  }
}

Run::Outcome Run::attempt(Round& round) {
  if (!holds_) {
    connect();
  }
  state_ = load_state(job_.target, job_.pipeline.name);
  require_same_source(job_, endpoints_.source, state_);
  state_.id = state_.known ? state_.id : random_hex(kIdDigits);
  state_.source = state_.known ? state_.source : endpoints_.source.identity;
  std::vector<Request> requests;
  if (!round.beside_stream) {
    requests = load_requests(job_.target, job_.pipeline.name);
  }
  if (request_) {
    requests.push_back(*request_);
  }
  const bool streams =
      may_use_log(job_.pipeline) && !round.beside_stream && job_.source.log() != nullptr;
  std::string planned_at;
  // If the log is not set up, the check that follows says why.
  const std::optional<Error> no_end =
      caught([&] { planned_at = streams ? job_.source.log()->end() : ""; });
  const SourceClock clock = job_.source.clock();
  const Pass pass{job_, endpoints_, micros_of(clock.instant)};
  const Survey surveyed = survey(job_, endpoints_, state_, requests, growth_);
  const bool only_rewinds = request_ && request_->action == Request::Action::Rewind;
  const Tables tables = take_tables(surveyed, round);
  take_requests(surveyed, requests);
  if (only_rewinds) {
    for (TableRun* table : tables) {
      journal_.conclude(*table, state_.position);
    }
    return Outcome::Complete;
  }

  Tables logged = those(tables, is_logged);
  const auto broken =
      std::ranges::find_if(logged, [](auto* table) { return table->error.has_value(); });
  std::optional<Error> log_error = broken == logged.end() ? std::nullopt : (*broken)->error;
  if (!logged.empty() && !log_error) {
    log_error = caught([&] { start_capture(job_, state_, logged, options_.follow); });
    log_error = log_error ? log_error : no_end;
  }
  const Tables batch = those(tables, [&](const TableRun& table) {
    return !table.error && (!is_logged(table) || (table.state.copying && !log_error));
  });
  run_batch_pass(pass, clock, batch);
  for (TableRun* table : batch) {
    table->progress.synced_micros =
        table->done && !is_logged(*table) ? pass.started_micros : table->progress.synced_micros;
  }
  Outcome outcome = review(tables, round);
  if (log_error && broken == logged.end() &&
      (log_error->kind() == ErrorKind::Transient || ends_the_run(*log_error))) {
    throw Error(*log_error);
  }
  for (const TableRun* table : logged) {
    log_error = round.concluded.contains(table->label()) ? table->error : log_error;
  }
  if (outcome == Outcome::Complete && log_error) {
    fail_log_tables(logged, *log_error, round);
  } else if (outcome == Outcome::Complete && !logged.empty()) {
    outcome = stream(pass, logged, planned_at, round);
  }
  if (outcome == Outcome::Complete &&
      (!options_.follow || since_progress_.elapsed() >= milliseconds(900) ||
       journal_.all_failed())) {
    journal_.store_progress(state_.progress);
    since_progress_ = {};
  }
  return outcome;
}

// The tables that this attempt is for.
Tables Run::take_tables(const Survey& surveyed, Round& round) {
  const Tables chosen = surveyed.chosen();
  polls_ = !std::ranges::all_of(chosen, [](auto* table) { return is_logged(*table); });
  Tables tables = those(chosen, [&](const TableRun& table) {
    return is_logged(table) ? !round.beside_stream : !round.concluded.contains(table.label());
  });
  for (TableRun* table : tables) {
    table->care = round.care[table->label()];
    table->error = table->error ? table->error : table->refusal;
    table->progress = journal_.progress_of(*table);
  }
  return tables;
}

// Commits what must be stored before any table is touched.
void Run::take_requests(const Survey& surveyed, const std::vector<Request>& requests) {
  const Tables sound = those(surveyed.chosen(),
                             [](const TableRun& table) { return !table.error && !table.refusal; });
  const Tables logged = those(sound, is_logged);
  std::vector<StateRecord> records;
  for (const Request& request : requests) {
    if (request.action == Request::Action::Stop && ever_attempted_) {
      throw Error(ErrorKind::Interrupted, "the pipeline is being dropped");
    }
    const auto concerned = [&](const TableRun* table) { return request.concerns(table->label()); };
    if (request.action == Request::Action::Rewind && std::ranges::any_of(logged, concerned)) {
      rewind_log(job_, state_, logged, request.argument);
      records.push_back(position_record(state_.position));
    }
    if (!request.name.empty()) {
      records.push_back(request_removal(request));
    }
  }
  const Tables asked = those(requests.empty() ? Tables() : sound,
                             [](const TableRun& table) { return !table.is_new; });
  for (auto& [label, stored] : state_.tables) {
    const auto is_it = [&, &name = label](const TableRun* table) { return table->label() == name; };
    if (stored.mode == Mode::Log && !logged.empty() && !stored.recopy &&
        std::ranges::none_of(surveyed.chosen(), is_it)) {
      stored.recopy = Recopy{"it was left out of a run"};
      records.push_back(table_record(label, stored));
    }
  }
  if (!state_.known && !sound.empty()) {
    records.push_back(pipeline_record(state_));
  }
  const bool needs_rejects =
      !has_rejects_table_ && std::ranges::any_of(sound, [](const TableRun* table) {
        return table->plan.rejects_bad_rows() || table->state.has_rejects;
      });
  if (needs_rejects) {
    const std::unique_ptr<Writer> writer = job_.target.open_writer();
    writer->create(rejects_table(job_.target), false);
    writer->commit({});
  }
  if (!records.empty() || !asked.empty()) {
    commit_states(*job_.target.open_writer(), asked, records);
  }
  state_.known = state_.known || !sound.empty();
  has_rejects_table_ = has_rejects_table_ || needs_rejects;
  ever_attempted_ = true;
  request_.reset();
}

// Concludes each table that is done or beyond help, and says what the others need.
Run::Outcome Run::review(const Tables& tables, Round& round) {
  Outcome outcome = Outcome::Complete;
  std::optional<Error> fatal;
  for (TableRun* table : tables) {
    journal_.collect(*table);
    add_growth(growth_, *table);
    const std::optional<Error>& error = table->error;
    if (!error && is_logged(*table)) {
      // It waits for the stream, unless a table linked to it failed in their first copy.
      outcome = table->in_batch && !table->done ? std::max(outcome, Outcome::Again) : outcome;
    } else if (error && ends_the_run(*error)) {
      fatal = error;
    } else if (error && error->kind() == ErrorKind::Transient &&
               round.failures + 1 < job_.tuning.attempts) {
      log::warn("{}: {}; trying again", table->label(), error->what());
      outcome = Outcome::Transient;
    } else if (error ? round.care[table->label()].escalate(*error)
                     : !table->done || (table->refreshed_part && is_sync_)) {
      outcome = std::max(outcome, Outcome::Again);
    } else {
      holds_ = holds_ && !(error && error->kind() == ErrorKind::Transient);
      journal_.conclude(*table, state_.position);
      round.concluded.insert(table->label());
    }
  }
  if (fatal) {
    throw Error(*fatal);
  }
  return outcome;
}

// One position serves them all, so one table's failure stops every other in the log.
void Run::fail_log_tables(const Tables& tables, const Error& error, Round& round) {
  for (TableRun* table : tables) {
    if (round.concluded.insert(table->label()).second) {
      journal_.conclude(*table, state_.position);
    }
  }
  journal_.store_progress(state_.progress);
  const auto at_fault =
      std::ranges::find_if(tables, [](auto* table) { return table->error.has_value(); });
  throw Error(error.kind(),
              at_fault == tables.end() ? error.what()
                                       : fmt::format("{}: {}", (*at_fault)->label(), error.what()),
              error.hint());
}

Run::Outcome Run::stream(const Pass& pass, const Tables& tables, const std::string& planned_at,
                         Round& round) {
  const Stopwatch stopwatch;
  since_catalog_ = {};
  streamed_ = true;
  std::optional<Error> error;
  const std::string start = state_.position;
  std::string position = start;
  {
    Stream stream(pass, tables, start, planned_at);
    if (!careful_until_.empty()) {
      stream.take_care(stream_care_, careful_until_);
    }
    const auto tick = [&] {
      state_.position = stream.committed();
      round.failures = 0;
      return between_transactions(tables);
    };
    error = caught([&] { stream.run(options_.follow ? std::function<bool()>(tick) : nullptr); });
    position = stream.committed();
    if (position != start || !error) {
      round.failures = 0;
      stream_care_ = {};
    }
    careful_until_ =
        error && (error->kind() == ErrorKind::BadRow || error->kind() == ErrorKind::Conflict)
            ? stream.furthest_read()
        : position == start ? careful_until_
                            : "";
  }
  state_.position = position;
  for (TableRun* table : tables) {
    table->seconds += stopwatch.seconds();
    journal_.collect(*table);
    add_growth(growth_, *table);
  }
  if (!error || error->kind() == ErrorKind::Interrupted) {
    for (TableRun* table : tables) {
      table->error.reset();
      journal_.conclude(*table, position);
    }
  }
  if (!error) {
    return Outcome::Complete;
  }
  if (error->kind() == ErrorKind::Transient || ends_the_run(*error)) {
    throw Error(*error);
  }
  if (error->kind() == ErrorKind::PositionLost && ++round.losses <= 2) {
    // The stream may have left the states ahead of what is committed.
    state_ = load_state(job_.target, job_.pipeline.name);
    const Survey surveyed = survey(job_, endpoints_, state_, {}, growth_);
    const Tables fresh = those(
        surveyed.chosen(), [](const TableRun& table) { return is_logged(table) && !table.error; });
    give_up_position(job_, state_, fresh, *error);
    for (TableRun* table : fresh) {
      journal_.collect(*table);
    }
    return Outcome::Again;
  }
  if (stream_care_.escalate(*error)) {
    for (const TableRun* table : tables) {
      if (table->error && table->state.recopy) {
        round.care[table->label()].escalate(*error);
      }
    }
    return Outcome::Again;
  }
  fail_log_tables(tables, *error, round);
  return Outcome::Complete;
}

// False if the stream must end, so that everything is planned again.
bool Run::between_transactions(const Tables& tables) {
  for (TableRun* table : tables) {
    journal_.conclude(*table, state_.position);
  }
  journal_.store_progress(state_.progress);
  if (!load_requests(job_.target, job_.pipeline.name).empty()) {
    return false;
  }
  if (polls_ && since_poll_.elapsed() >= options_.interval) {
    run_round({.beside_stream = true});
  }
  return since_catalog_.elapsed() < job_.tuning.catalog_interval || !catalog_changed(tables);
}

// Logs leave some changes out, such as a partition attached or a table rewritten.
bool Run::catalog_changed(const Tables& tables) {
  since_catalog_ = {};
  PipelineState stored = load_state(job_.target, job_.pipeline.name);
  for (auto& [label, table] : stored.tables) {
    table.dirty = false;  // This run is what made it so.
    table.record = table_record(label, table).value.value();
  }
  const Survey surveyed = survey(job_, endpoints_, stored, {}, growth_);
  const Tables now = those(surveyed.chosen(), is_logged);
  polls_ = now.size() < surveyed.chosen().size();
  return now.size() != tables.size() || std::ranges::any_of(now, [](TableRun* table) {
           std::vector<StateRecord> records;
           table->add_records(records);
           return table->error || table->alterations.any() || !records.empty();
         });
}

SyncReport sync(const Job& job, const SyncOptions& options) {
  return Run(job, "sync", options).run();
}

}  // namespace rowtide
