
#include "features/exec/job_output.h"
#include "guest/dns.h"
#include "guest/edit.h"
#include "guest/proxy_request.h"
#include "guest/spool.h"
#include "support.h"

namespace paddock::guest {
namespace {

using namespace std::string_literals;

constexpr SpoolLimits tiny{.head = 8, .ring = 50, .memory = 16};

TEST(Spool, GivesTrueBytesAndKeepsTheHeadAndTheEnd) {
  const TempDir dir;
  for_all([&](const std::vector<std::string>& writes, bool disk_works) {
    Spool spool(dir / (disk_works ? "spool" : "missing/spool"), tiny);
    std::string all;
    for (const auto& bytes : writes) {
      spool.append(bytes);
      all += bytes;
    }
    const auto size = std::ssize(all);
    const auto offset = *rc::gen::inRange<std::int64_t>(0, size + 1);
    const auto piece = spool.read(offset, 30);
    RC_ASSERT(piece.bytes == all.substr(piece.offset, piece.bytes.size()));
    RC_ASSERT(offset == size || !piece.bytes.empty());
    const bool promised = disk_works ? offset < tiny.head || offset >= size - tiny.ring
                                     : offset >= size - tiny.memory;
    RC_ASSERT(piece.offset == offset || (!promised && piece.offset > offset));

    const auto ends = spool.ends(16);
    RC_ASSERT(all.starts_with(ends.head.data) && all.ends_with(ends.tail.data));
    RC_ASSERT(std::ssize(ends.head.data) + ends.skipped + std::ssize(ends.tail.data) == size);
  });
}

TEST(Spool, IsReadByOffsetWithEachCharacterOnce) {
  const TempDir dir;
  for_all([&] {
    const auto text = text_from({"a", "é", "€", "😀"});
    Spool spool(dir / "spool");
    wire::ReadJob request{.offset = 0, .max_bytes = 16};
    std::string seen;
    for (std::size_t written = 0; *request.offset < std::ssize(text); written += 5) {
      if (written < text.size()) spool.append(text.substr(written, 5));
      const auto view = reading_view({.out = spool.from(*request.offset, 16)}, request);
      seen += string_of(member(encode(view), "stdout"));
      request.offset = view.next_offset;
    }
    RC_ASSERT(seen == text);
  });
}

const std::string header = "\x12\x34\1\0\0\1\0\0\0\0\0\0"s;

const std::string question = "\3WWW\4test\0\0\1\0\1"s;

TEST(Dns, AnswersAQuestionWithItsOwnSpelling) {
  const auto query = parse_dns_query(header + question + "an extension");
  ASSERT_TRUE(query);
  EXPECT_EQ(query->name, "www.test");
  EXPECT_EQ(
      dns_answer(*query, DnsStatus::ok, {"\1\2\3\4"}),
      "\x12\x34\x81\x80\0\1\0\1\0\0\0\0"s + question + "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\1\2\3\4"s);
  EXPECT_EQ(dns_answer(*query, DnsStatus::no_such_name),
            "\x12\x34\x81\x83\0\1\0\0\0\0\0\0"s + question);
}

TEST(Dns, NeverReadsPastAPacket) {
  for_all([] {
    const auto packet =
        header + text_from({"\1a", "\3ab", "\0"s, "\xc0\x0c", "\77", "\0\1"s, "\1."});
    if (const auto query = parse_dns_query(packet)) {
      RC_ASSERT(packet.starts_with(query->echo) && query->name.find("..") == std::string::npos);
    }
  });
}

TEST(Dns, AFullTableForgetsTheOldestName) {
  NameTable names(2);
  const auto first = names.address_of("a");
  const auto second = names.address_of("b");
  EXPECT_EQ(names.address_of("a"), first);
  EXPECT_EQ(names.address_of("c"), first);
  EXPECT_FALSE(names.knows("a"));
  EXPECT_EQ(names.name_at(second), "b");
  EXPECT_FALSE(names.name_at(second + 1) || names.name_at(first - 1));
}

TEST(Edit, SaysWhyNothingWasReplaced) {
  EXPECT_THAT(outcome(replace_text("a\r\nb\r\n", "a\nb", "", false)), HasSubstr(R"(end in \r\n)"));
  EXPECT_THAT(outcome(replace_text("\tx = 1", "  x = 1", "", false)), HasSubstr("spaces or tabs"));
  EXPECT_THAT(outcome(replace_text("aaa", "aa", "", false)), HasSubstr("2 places"));
  EXPECT_THAT(outcome(replace_text("a", "", "", true)), HasSubstr("empty"));
  EXPECT_THAT(outcome(replace_text(std::string(100, 'a'), "a", std::string(mib, 'b'), true)),
              HasSubstr("over"));
}

TEST(Edit, ShowsTheNearestLines) {
  const std::string code =
      "import os\n\ndef total(items):\n\treturn sum(items)\r\n\nprint(total([1]))\n";
  const auto failure = [&](const char* old_text) {
    return outcome(replace_text(code, old_text, "", false));
  };
  EXPECT_THAT(failure("sum(items)\n"),
              HasSubstr(R"(only line endings differ in line 4: "\treturn sum(items)\r\n")"));
  EXPECT_THAT(failure("def total(items):\n    return"),
              HasSubstr("only whitespace differs in lines 3 to 4"));
  EXPECT_THAT(failure("def total(rows):\n\treturn sum(rows)"),
              HasSubstr(R"(the nearest is lines 3 to 4: "def total(items):\n)"));
  EXPECT_THAT(failure("class Unrelated:"), HasSubstr("no line is like it"));
  EXPECT_THAT(outcome(replace_text(std::string(5000, 'a') + "b c", "aaabc", "", false)),
              HasSubstr("line 1, which is too long"));
}

TEST(Edit, AMissIsExplainedForAnyText) {
  for_all([] {
    const std::vector<std::string> parts{"a", "bcd", " ", "\r", "\n", "\xff"};
    const auto text = text_from(parts);
    const auto old_text = text_from(parts) + "x";
    RC_ASSERT(replace_text(text + " x", old_text, "", true).has_value() ==
              ((text + " x").find(old_text) != std::string::npos));
  });
}

TEST(Edit, CanBeUndone) {
  for_all([] {
    const auto text = text_from({"a", "b", "\n"}) + "ab";
    RC_ASSERT(
        replace_text(replace_text(text, "ab", "<>", true)->content, "<>", "ab", true)->content ==
        text);
  });
}

TEST(ProxyRequest, BecomesARequestToItsServer) {
  const auto request =
      parse_proxy_request(
          "POST http://[::1]:81?a HTTP/1.1\r\nProxy-Connection: x\r\nHost: h\r\n\r\nbody")
          .value_or(ProxyRequest{});
  EXPECT_EQ(request.to.host, "::1");
  EXPECT_EQ(request.to.port, 81);
  EXPECT_EQ(request.onward, "POST /?a HTTP/1.1\r\nConnection: close\r\nHost: h\r\n\r\nbody");
}

TEST(ProxyRequest, AnyBytesGiveAValidPlaceOrNothing) {
  for_all([] {
    const auto request =
        parse_proxy_request(text_from({"CONNECT ", "GET http://"}).substr(0, 11) +
                            text_from({"a", ":", "1", "[", "]", "/", " x", "\r\n"}) + "\r\n\r\n");
    if (!request) return;
    RC_ASSERT(!request->to.host.empty());
    RC_ASSERT(request->to.port > 0);
  });
}

}  // namespace
}  // namespace paddock::guest
