#pragma once

#include <memory>
#include <optional>

#include "base/result.h"

struct pcre2_real_code_8;
struct pcre2_real_match_data_8;
struct pcre2_real_match_context_8;
struct pcre2_real_jit_stack_8;

namespace paddock::guest {

// A regular expression of PCRE2, for text that may be invalid UTF-8.
class Regex {
 public:
  static Result<Regex> compile(std::string_view pattern, bool ignore_case);

  // Where the first match begins.
  [[nodiscard]] Result<std::optional<std::size_t>> find(std::string_view text) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
  std::shared_ptr<pcre2_real_match_data_8> match_;
  std::shared_ptr<pcre2_real_jit_stack_8> stack_;
  std::shared_ptr<pcre2_real_match_context_8> context_;
};

}  // namespace paddock::guest
