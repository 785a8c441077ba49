#include "guest/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <array>

#include "base/units.h"

namespace paddock::guest {
namespace {

std::string pcre2_message(int code) {
  std::array<PCRE2_UCHAR, 200> message{};
  ::pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

}  // namespace

Result<Regex> Regex::compile(std::string_view pattern, bool ignore_case) {
  int code = 0;
  PCRE2_SIZE at = 0;
  Regex regex;
  regex.code_.reset(::pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                                    PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF |
                                        (ignore_case ? PCRE2_CASELESS : 0U),
                                    &code, &at, nullptr),
                    &::pcre2_code_free);
  if (!regex.code_) {
    return Error{Code::invalid_argument,
                 fmt::format("the pattern is not a regular expression: {}, at offset {}",
                             pcre2_message(code), at),
                 R"(Put a backslash before ( [ { * + ? and |, or begin with \Q for plain text.)"};
  }
  ::pcre2_jit_compile(regex.code_.get(), PCRE2_JIT_COMPLETE);
  regex.match_.reset(::pcre2_match_data_create(1, nullptr), &::pcre2_match_data_free);
  regex.stack_.reset(::pcre2_jit_stack_create(32 * kib, 64 * mib, nullptr),
                     &::pcre2_jit_stack_free);
  regex.context_.reset(::pcre2_match_context_create(nullptr), &::pcre2_match_context_free);
  ::pcre2_jit_stack_assign(regex.context_.get(), nullptr, regex.stack_.get());
  return regex;
}

Result<std::optional<std::size_t>> Regex::find(std::string_view text) const {
  const int status = ::pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()),
                                   text.size(), 0, 0, match_.get(), context_.get());
  if (status >= 0) return *::pcre2_get_ovector_pointer(match_.get());
  if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
  return Error{Code::invalid_argument, "the pattern is too costly: " + pcre2_message(status),
               "Avoid a repetition within a repetition, such as (a+)+."};
}

}  // namespace paddock::guest
