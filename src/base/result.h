#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tl/expected.hpp>

namespace paddock {

enum class Code : std::uint8_t {
  invalid_argument,
  unauthenticated,
  denied,
  not_found,
  conflict,
  too_large,
  exhausted,
  cancelled,
  unavailable,
  internal,
};

std::string_view code_name(Code code);
// A name from a newer release reads as `internal`.
Code code_named(std::string_view name);
int http_status(Code code);

struct Error {
  Code code = Code::internal;
  std::string cause;   // What failed, on what, and why. Never contains a secret.
  std::string remedy;  // What the reader, often a model, should do next.

  [[nodiscard]] Error during(std::string_view activity) const;
  // The cause and the remedy as one paragraph.
  [[nodiscard]] std::string text() const;
};

template <class T = void>
struct [[nodiscard]] Result : tl::expected<T, Error> {
  using tl::expected<T, Error>::expected;
  Result(Error error) : tl::expected<T, Error>(tl::unexpect, std::move(error)) {}
};

// Ends the function with the error of a `Result`, if that has one.
#define RETURN_IF_ERROR(...)                                                          \
  do {                                                                                \
    if (auto checked_ = (__VA_ARGS__); !checked_) return std::move(checked_).error(); \
  } while (false)

// The same in a coroutine.
#define CO_RETURN_IF_ERROR(...)                                                          \
  do {                                                                                   \
    if (auto checked_ = (__VA_ARGS__); !checked_) co_return std::move(checked_).error(); \
  } while (false)

inline Error call_cancelled() { return {Code::cancelled, "the call was cancelled", {}}; }

// Reads errno on entry. Takes views so that building the arguments cannot change it.
Error os_error(std::string_view action, std::string_view subject, std::string_view remedy = {});

}  // namespace paddock
