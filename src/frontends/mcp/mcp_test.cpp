
#include "frontends/mcp/result_size.h"
#include "frontends/mcp/server.h"
#include "support.h"

namespace paddock {
namespace {

TEST(Cancellation, IsATimeoutByItsReasonOrElseByItsMoment) {
  EXPECT_TRUE(mcp::is_timeout("McpError: MCP error -32001: Request timed out", 2s));
  EXPECT_TRUE(mcp::is_timeout("context deadline exceeded", 2s));
  EXPECT_FALSE(mcp::is_timeout("AbortError: This operation was aborted", 60s));
  for (const auto waited : {30'100ms, 59'800ms, 600'200ms})
    EXPECT_TRUE(mcp::is_timeout("", waited));
  for (const auto waited : {100ms, 20'000ms, 65'000ms, 90'000ms})
    EXPECT_FALSE(mcp::is_timeout("", waited));
}

TEST(ResultSize, AnyResultFitsAndSaysIfItWasCut) {
  for_all([] {
    constexpr std::size_t limit = 10'000;
    std::string text;
    for (const std::string piece = text_from({"é", "\1", "\"", "a"});
         text.size() < piece.size() * piece.size();)
      text += piece;
    const json::object whole{{"stdout", text},
                             {"steps", json::array(*rc::gen::inRange<std::size_t>(0, 20),
                                                   json::object{{"stdout", text}})}};
    json::object result = whole;
    mcp::fit_object(result, limit);
    RC_ASSERT(to_text(result).size() <= limit);
    RC_ASSERT((result == whole) != result.contains("truncated"));
  });
}

Task<Result<json::value>> only_validate(const Operation& operation, json::value arguments,
                                        Observer /*observer*/) {
  co_return operation.normalize(arguments);
}

Task<> answer_into(json::value message, mcp::Answer& answer) {
  answer =
      co_await mcp::answer({.toolset = std::make_shared<mcp::Toolset>(*mcp::choose_toolsets("")),
                            .session = std::make_shared<mcp::Session>(),
                            .invoke = &only_validate},
                           std::move(message));
}

TEST(Mcp, AnyMessageGetsAWellFormedAnswerOrNone) {
  for_all([] {
    const auto any = [](std::vector<std::string> likely) {
      likely.insert(likely.end(),
                    {likely[0], likely[0], likely[0], "null", "0", "\"x\"", "[]", "{}", "1.5"});
      return *rc::gen::elementOf(likely);
    };
    const auto meta = R"({"io.modelcontextprotocol/protocolVersion":)" + any({R"("2026-07-28")"}) +
                      R"(,"io.modelcontextprotocol/clientCapabilities":)" + any({"{}"}) + "}";
    const auto params = R"({"name":)" + any({R"("sandbox_job")", R"("sandbox_list")"}) +
                        R"(,"arguments":)" + any({R"({"action":)" + any({R"("list")"}) + "}"}) +
                        R"(,"_meta":)" + any({meta}) + "}";
    const auto method = any({R"("tools/call")", R"("initialize")", R"("notifications/cancelled")"});
    const auto message = *parse_json(R"({"jsonrpc":"2.0","id":)" + any({"0"}) + R"(,"method":)" +
                                     method + R"(,"params":)" + any({params}) + "}");
    mcp::Answer answer;
    run_loop(answer_into(message, answer));
    RC_ASSERT(member(answer.message, "result").is_object() !=
              member(answer.message, "error").is_object());
    RC_ASSERT(member(message, "id") != 0 || member(answer.message, "id") == 0);
  });
}

}  // namespace
}  // namespace paddock
