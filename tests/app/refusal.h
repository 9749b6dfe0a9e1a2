// For tests of what Rowtide says to input that it cannot take.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "app/console.h"
#include "core/error.h"

namespace rowtide::app {

// The lines that the user would see.
inline std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::Configuration);
    return error_lines(error);
  }
  return "accepted";
}

}  // namespace rowtide::app
