#include "app/signals.h"

#include <pthread.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "app/console.h"

namespace rowtide::app {
namespace {

// `timeout` and some supervisors signal the process and then its group, which is one request.
constexpr std::chrono::milliseconds kEcho{100};

void await_signals(sigset_t signals, const std::stop_source& stop) {
  int signal = 0;
  sigwait(&signals, &signal);
  const auto first = std::chrono::steady_clock::now();
  print_aside("Stopping; a second signal kills at once.\n");
  // On a thread of its own, since a stop's callbacks may wait for a server.
  std::thread([source = stop]() mutable { source.request_stop(); }).detach();
  while (sigwait(&signals, &signal) != 0 || std::chrono::steady_clock::now() - first < kEcho) {
  }
  std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal);
}

std::stop_token start_waiting() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source stop;
  std::thread(await_signals, signals, stop).detach();
  return stop.get_token();
}

}  // namespace

std::stop_token stop_on_signal() {
  static const std::stop_token token = start_waiting();
  return token;
}

}  // namespace rowtide::app
