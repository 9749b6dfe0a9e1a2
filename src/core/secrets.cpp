#include "core/secrets.h"

#include <cctype>
#include <mutex>
#include <set>
#include <vector>

#include "core/url.h"

namespace rowtide {
namespace {

// Anything shorter would turn up inside ordinary words.
constexpr std::size_t kLongSecretBytes = 8;

struct Registry {
  std::mutex mutex;
  std::set<std::string> spellings;
};

Registry& registry() {
  static Registry instance;
  return instance;
}

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

bool splits_a_word(std::string_view text, std::size_t at) {
  return at > 0 && at < text.size() && is_word_character(text[at - 1]) &&
         is_word_character(text[at]);
}

void mark_occurrences(std::string_view text, std::string_view secret, std::vector<bool>& hidden) {
  for (std::size_t at = text.find(secret); at != std::string_view::npos;
       at = text.find(secret, at + 1)) {
    const std::size_t end = at + secret.size();
    if (secret.size() >= kLongSecretBytes ||
        (!splits_a_word(text, at) && !splits_a_word(text, end))) {
      for (std::size_t i = at; i < end; ++i) {
        hidden[i] = true;
      }
    }
  }
}

}  // namespace

void register_secret(std::string_view secret) {
  if (secret.empty()) {
    return;
  }
  const std::lock_guard lock(registry().mutex);
  registry().spellings.emplace(secret);
  registry().spellings.insert(percent_encode(secret));
}

std::string scrub(std::string_view text) {
  // Marked first and replaced after, so that secrets which overlap hide each other's remains.
  std::vector<bool> hidden(text.size());
  {
    const std::lock_guard lock(registry().mutex);
    for (const std::string& secret : registry().spellings) {
      mark_occurrences(text, secret, hidden);
    }
  }
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!hidden[i]) {
      result += text[i];
    } else if (i == 0 || !hidden[i - 1]) {
      result += "***";
    }
  }
  return result;
}

}  // namespace rowtide
