#include "api/catalog.h"
#include "dispatch/activity.h"
#include "dispatch/auditing.h"
#include "support.h"

namespace paddock {
namespace {

const json::value exec_arguments{{"command", "make"},
                                 {"sandbox", "demo"},
                                 {"stdin", "typed"},
                                 {"env", {{"KEY", "value"}}},
                                 {"envVars", {{"KEY", "value"}}}};

TEST(Auditing, TakesOnlyTheFieldsThatAreDeclaredForIt) {
  const Operation& exec = operation_named("sandbox_exec");
  AuditEntry entry = audit_entry(exec, exec_arguments);
  add_outcome(entry, exec, json::value{{"exit_code", 2}, {"stdout", "text"}});
  EXPECT_EQ(std::tie(entry.subject, entry.detail, entry.result),
            std::tuple("demo", "make", "exit 2"));
}

TEST(Activity, ShowsNeitherASensitiveNorAnUndeclaredArgument) {
  const auto call = Activity().begin({}, operation_named("sandbox_exec"), exec_arguments);
  EXPECT_EQ(to_text(call->arguments),
            R"json({"command":"make","sandbox":"demo","stdin":"(5 bytes, not shown)",)json"
            R"json("env":"(not shown)","envVars":"(not shown)"})json");
  EXPECT_EQ(std::tie(call->sandbox, call->gist), std::tuple("demo", "make"));
}

TEST(Catalog, AnOperationThatRunsCodeInASandboxSaysWhichArgumentNamesIt) {
  for (const Operation& operation : catalog()) {
    const bool has_sandbox = find_field(operation.parameters, "sandbox") != nullptr;
    EXPECT_EQ(std::ranges::count(operation.parameters, true, &Field::is_sandbox_name),
              has_sandbox ? 1 : 0)
        << operation.info.name;
  }
}

}  // namespace
}  // namespace paddock
