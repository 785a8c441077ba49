
#include "hosts/local/criu_messages.h"

#include "support.h"

namespace paddock {
namespace {

using namespace std::string_literals;

TEST(CriuMessages, AreReadAndNeverReadPastTheirEnd) {
  const auto notice = parse_criu_reply("\x08\x06\x10\x01\x2a\x07\x0a\x02up\x10\xac\x02"s);
  EXPECT_EQ(std::tie(notice->success, notice->hook, notice->pid), std::tuple(true, "up", 300));
  for_all([] {
    const auto bytes = text_from({"\x08\x06", "*", "\x0a", "\x02", "\xff", "\x10"});
    const auto reply = parse_criu_reply(bytes);
    RC_ASSERT(bytes.find(reply.value_or(CriuReply{}).hook) != std::string::npos);
  });
}

TEST(CriuMessages, TheLogGivesTheCauseAndTheProcess) {
  const auto failure = read_criu_log(
      "Warn  (criu/a.c:1): noise 7\nError (criu/cgroup.c:5): cg: cgroupd: recv req error: x\n"
      "Error (criu/b.c:2): Can't dump file 3\n"
      "Error (criu/c.c:3): Dump files (pid: 4242) failed with -1\nError (criu/d.c:4): Dumping "
      "FAILED.\n");
  EXPECT_EQ(failure.reason, "Can't dump file 3");
  EXPECT_EQ(failure.numbers.front(), 4242);
}

}  // namespace
}  // namespace paddock
