#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <string>

#include "base/files.h"

namespace paddock {

using testing::ElementsAre;
using testing::HasSubstr;

// Checks a property on 300 generated cases. The seed is fixed, so a failure can be repeated.
template <class Property>
void for_all(Property property) {
  rc::detail::TestParams params;
  params.seed = 7723;
  params.maxSuccess = 300;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), params);
  if (!result.template is<rc::detail::SuccessResult>()) {
    std::ostringstream message;
    rc::detail::printResultMessage(result, message);
    ADD_FAILURE() << message.str();
  }
}

// Text made of the given pieces, which reaches deeper into a parser than random bytes do.
inline std::string text_from(const std::vector<std::string>& pieces) {
  std::string text;
  for (const auto& piece :
       *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces))) {
    text += piece;
  }
  return text;
}

// The error's cause and remedy, or "ok".
template <class T>
std::string outcome(const Result<T>& result) {
  return result ? "ok" : result.error().text();
}

class TempDir {
 public:
  TempDir() { EXPECT_NE(::mkdtemp(path_.data()), nullptr); }
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() { EXPECT_EQ(outcome(remove_tree(path_)), "ok"); }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_ = testing::TempDir() + "paddock-unit-XXXXXX";
};

}  // namespace paddock
