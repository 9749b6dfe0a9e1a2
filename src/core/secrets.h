// The last line of defence for passwords: text from drivers passes through here on its way out.
#pragma once

#include <string>
#include <string_view>

namespace rowtide {

// Both are safe for several threads.
void register_secret(std::string_view secret);

// `text` with each registered secret, plain or percent-encoded, replaced by ***. A short secret is
// replaced only where it stands as a word of its own.
std::string scrub(std::string_view text);

}  // namespace rowtide
