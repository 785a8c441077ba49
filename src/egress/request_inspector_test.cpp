
#include "egress/request_inspector.h"

#include "support.h"

namespace paddock {
namespace {

using namespace std::string_literals;

EgressRule rule(std::string_view text) { return EgressRule::parse(text).value(); }

const EgressPolicy denying{.deny = {rule("blocked.test")}};

const EgressPolicy listing{.allow = {rule("good.test"), rule("*.fine.test")},
                           .public_by_default = false};

// What reaches the server, if the bytes come in pieces of that size.
std::string passed(const EgressPolicy& policy, std::string_view bytes, std::size_t piece = 1,
                   const HostPort& to = {"good.test", 443}) {
  RequestInspector inspector(policy, to);
  std::size_t at = 0;
  while (at < bytes.size() && inspector.feed(bytes.substr(at, piece))) at += piece;
  return std::string(bytes.substr(0, at));
}

std::string sized(std::size_t length_bytes, const std::string& content) {
  std::string length;
  for (std::size_t byte = length_bytes; byte-- > 0;)
    length += static_cast<char>(content.size() >> (8 * byte));
  return length + content;
}

// In records of that size.
std::string tls_hello(const std::string& name, std::size_t record = 16'384) {
  const std::string extension =
      name.empty() ? "" : "\0\0"s + sized(2, sized(2, "\0"s + sized(2, name)));
  const std::string message =
      "\1" + sized(3, "\3\3" + std::string(32, 'r') + sized(1, "") + sized(2, "\x13\1") +
                          sized(1, "\0"s) + sized(2, "\0\x2b"s + sized(2, "\2\3\4") + extension));
  std::string records;
  for (std::size_t at = 0; at < message.size(); at += record)
    records += "\x16\3\1" + sized(2, message.substr(at, record));
  return records;
}

std::string http2_request(const std::string& host) {
  const std::string block = "\x82\x86\x84\x41" + sized(1, host);
  return "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"s + sized(3, block).substr(0, 3) +
         "\1\5\0\0\0\1"s + block;
}

// Each way of asking for a host.
std::vector<std::string> requests_for(const std::string& host) {
  const std::string first = "POST / HTTP/1.1\r\nHost: good.test\r\n";
  const std::string plain = "GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n";
  return {plain,
          "\r\n\r\nget / http/1.0\nhOsT :\t" + host + ".:80 \n\n",
          "GET http://" + host + "/ HTTP/1.1\r\nHost: good.test\r\n\r\n",
          "GET http://" + host + "/\r\n",
          "GET /\r\nHost: " + host + "\r\n\r\n",
          "GET / RTSP/1.0\r\nHost: " + host + "\r\n\r\n",
          "CONNECT " + host + ":443 HTTP/1.1\r\n\r\n",
          "GET /" + std::string(20'000, 'a') + " HTTP/1.1" + std::string(20'000, ' ') +
              "\r\nHost: " + host + "\r\n\r\n",
          first + "Host: " + host + "\r\n\r\n",
          first + "Content-Length: 3\r\n\r\n\x16\3\1" + plain,
          first + "Transfer-Encoding: chunked\r\n\r\n3;x\r\n\n\n\n\r\n0\r\nA: b\r\n\r\n" + plain,
          first + "Upgrade: websocket\r\n\r\n" + plain,
          "PROXY TCP4 a b 1 2\r\n" + plain,
          "CONNECT good.test:443 HTTP/1.1\r\n\r\n" + tls_hello(host),
          "EHLO me\r\nSTARTTLS\r\n" + tls_hello(host),
          "\0\0\0\x08\x04\xd2\x16\x2f"s + tls_hello(host),
          tls_hello(host),
          tls_hello(host, 3),
          http2_request(host)};
}

TEST(RequestInspector, JudgesEveryWayOfNamingAHostInPiecesOfAnySize) {
  const auto bad = requests_for("blocked.test");
  const auto good = requests_for("www.fine.test");
  for_all([&] {
    const auto way = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bad.size()));
    const auto piece = *rc::gen::element<std::size_t>(1, 2, 7, 64, 100'000);
    for (const auto* policy : {&denying, &listing}) {
      RC_ASSERT(passed(*policy, good[way], piece) == good[way]);
      RC_ASSERT(passed(*policy, bad[way], piece) != bad[way]);
    }
  });
}

TEST(RequestInspector, ABodyMayNameAnyHost) {
  const std::string body = "GET / HTTP/1.1\r\nHost: blocked.test\r\n\r\n";
  const std::string request =
      "PUT / HTTP/1.1\r\nHost: good.test\r\nContent-Length: " + std::to_string(body.size()) +
      "\r\n\r\n" + body;
  EXPECT_EQ(passed(listing, request + request), request + request);
}

TEST(RequestInspector, RefusesWhatServersReadInDifferentWays) {
  for (const std::string head :
       {"Host: good.test\r\n blocked.test", "A: b\rHost: blocked.test",
        "Host: good.test, blocked.test", "Host: blocked%2etest",
        "Content-Length: 1\r\nContent-Length: 2", "Content-Length: 1\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: xchunked"}) {
    const std::string request = "POST / HTTP/1.1\r\n" + head + "\r\n\r\n";
    EXPECT_NE(passed(denying, request), request);
  }
}

TEST(RequestInspector, TlsWithoutANameNeedsAListedAddressOrAnotherPort) {
  const std::string hello = tls_hello("");
  const HostPort address{"198.51.100.7", 8443};
  EXPECT_NE(passed(denying, hello, 1, address), hello);
  EXPECT_NE(passed(denying, hello), hello);
  EXPECT_EQ(passed(denying, hello, 1, {"good.test", 6380}), hello);
  EXPECT_EQ(passed({.allow = {rule("198.51.100.7")}, .deny = denying.deny}, hello, 1, address),
            hello);
}

TEST(RequestInspector, OtherProtocolsMaySpeakOfHttp) {
  for (const std::string& bytes :
       {"\0\0\0\x10\0\3\0\0user\0a\0\0Q\0\0\0\x40SELECT *\nWHERE a = 'GET / HTTP/1.1'\n  AND b\n"s,
        "{\"msg\": \"GET /a HTTP/1.1\"}\n"s, "SET k \"Upstream spoke HTTP/1.1 ok\"\r\n"s,
        "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$14\r\nGET x HTTP/1.1\r\n"s,
        "192.0.2.1 - - [now] \"GET / HTTP/1.1\" 200\n\n"s}) {
    EXPECT_EQ(passed(listing, bytes), bytes);
  }
}

TEST(RequestInspector, OtherProtocolsPass) {
  for_all([] {
    const std::string bytes =
        *rc::gen::element<std::string>("SSH-2.0-OpenSSH\r\n", "*1\r\n$4\r\nPING\r\n", "\x81\x85") +
        text_from({"\0"s, "\n", "\x16", "\xff", "host: ", "a"});
    RC_ASSERT(passed(listing, bytes) == bytes);
  });
}

}  // namespace
}  // namespace paddock
