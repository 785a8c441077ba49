// libFuzzer targets for the parsers that we wrote. The variable FUZZ_TARGET chooses one.

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>

#include "accounts/signer.h"
#include "archive/git_index.h"
#include "archive/ignore.h"
#include "archive/tar.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "base/shell_words.h"
#include "egress/framed_masker.h"
#include "egress/policy.h"
#include "egress/request_inspector.h"
#include "features/exec/job_output.h"
#include "features/python/python.h"
#include "features/secrets/managed_commands.h"
#include "frontends/mcp/server.h"
#include "guest/dns.h"
#include "guest/proxy_request.h"
#include "net/url.h"
#include "net/websocket.h"
#include "wire/file_protocol.h"
#include "wire/rpc.h"

namespace paddock {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

Task<> read_channels(std::string bytes, bool in_websocket) {
  auto ends = make_socket_pair().value();
  wire::Service service(kib);
  service.on<wire::LookUp>([](const auto&, auto&) { return wire::ready(Result<bool>(true)); });
  std::shared_ptr<Stream> stream = std::make_shared<Descriptor>(std::move(ends.first));
  if (in_websocket) stream = websocket::over(stream, websocket::Role::server);
  const auto mux =
      wire::Mux::start(stream, {.side = wire::Mux::Side::accepted,
                                .serve = std::bind_front(&wire::Service::serve, &service)});
  Descriptor peer(std::move(ends.second));
  std::ignore = co_await peer.write(bytes);
  peer.finish();
  require(!(co_await mux->ended()).cause.empty());
  co_await sleep_for(0s);  // Its calls end before their service.
}

void frames(std::string_view bytes) {
  if (!bytes.empty()) run_loop(read_channels(std::string(bytes.substr(1)), bytes[0] == 'w'));
}

// A line of JSON, and then its attachments.
void guest_messages(std::string_view bytes) {
  const auto end = std::min(bytes.find('\n'), bytes.size());
  const auto head = parse_json(bytes.substr(0, end));
  if (!head) return;
  const Decoding decoding{.attachments = bytes.substr(end)};
  if (const auto report = decode<wire::JobReport>(*head, decoding)) {
    for (const JobView& view :
         {whole_view(*report, 64), reading_view(*report, {.offset = 3, .max_bytes = 64}),
          reading_view(*report, {.max_bytes = 64})})
      require(parse_json(to_text(encode(view))).has_value());
  }
  std::ignore = decode<wire::ReadFile::Reply>(*head, decoding);
  std::ignore = decode<wire::ListFiles::Reply>(*head, decoding);
  std::ignore = decode<wire::ReadSetup::Reply>(*head, decoding);
  std::ignore = decode<CellOutcome>(*head, decoding);
  std::ignore = decode_error(*head);
}

Task<Result<json::value>> only_validate(const Operation& operation, json::value arguments,
                                        Observer /*observer*/) {
  const auto valid = operation.normalize(arguments);
  co_return valid ? Error{Code::unavailable, "there is no gateway", {}} : valid.error();
}

Task<> answer(json::value message) {
  static const auto tools = std::make_shared<mcp::Toolset>(
      mcp::choose_toolsets("sandbox,env,shipyard,web,connections").value());
  const mcp::Answer given = co_await mcp::answer(
      {.toolset = tools, .session = std::make_shared<mcp::Session>(), .invoke = &only_validate},
      std::move(message));
  require(parse_json(to_text(given.message)).has_value());
}

void messages(std::string_view bytes) {
  if (auto message = parse_json(bytes)) run_loop(answer(std::move(*message)));
}

void dns(std::string_view bytes) {
  const auto query = guest::parse_dns_query(bytes);
  if (query)
    require(query->name.size() <= 255 &&
            guest::dns_answer(*query, guest::DnsStatus::ok, {"\1\2\3\4"}).size() <= 512);
}

// What passes must not depend on how it is cut. The first byte says how.
void requests(std::string_view bytes) {
  if (bytes.empty()) return;
  const std::size_t piece = 1 + static_cast<unsigned char>(bytes[0]);
  bytes.remove_prefix(1);
  static const EgressPolicy policy{.deny = {EgressRule::parse("blocked.test").value()}};
  RequestInspector whole(policy, {"good.test", 443});
  RequestInspector in_pieces(policy, {"good.test", 443});
  bool passes = true;
  for (std::size_t at = 0; passes && at < bytes.size(); at += piece)
    passes = in_pieces.feed(bytes.substr(at, piece)).has_value();
  // Only the number of hosts in one piece is bounded.
  require(passes || !whole.feed(bytes));
}

// A wrong checksum would end nearly every input at its first header, so each is put right.
void archives(std::string_view bytes) {
  std::string archive(bytes);
  archive.resize(archive.size() + tar_block_bytes - (archive.size() % tar_block_bytes));
  for (std::size_t start = 0; start < archive.size(); start += tar_block_bytes) {
    const std::size_t field = start + 148;
    if (archive[field] != '?') continue;
    archive.replace(field, 8, 8, ' ');
    unsigned sum = 0;
    for (const unsigned char byte : archive.substr(start, tar_block_bytes)) sum += byte;
    archive.replace(field, 6, fmt::format("{:06o}", sum));
  }
  TarParser parser;
  std::int64_t left = 0;
  for (std::string_view rest = archive; !rest.empty();) {
    const std::size_t before = rest.size();
    const auto piece = parser.take(rest);
    if (!piece) return;
    require(rest.size() < before);
    if (const auto& entry = piece->entry) left = entry->size;
    left -= std::ssize(piece->content);
    require(left >= 0 && (!piece->entry_ends || left == 0));
  }
  std::ignore = parser.finish();
}

void git_indexes(std::string_view bytes) {
  TrackedFiles tracked;
  tracked.add("sub/", bytes);
  require(!tracked.holds("other"));
}

// A path on the first line, and then rules.
void ignore_rules(std::string_view bytes) {
  const auto end = std::min(bytes.find('\n'), bytes.size());
  const std::string path = "sub/a" + std::string(bytes.substr(0, std::min<std::size_t>(end, 300)));
  IgnoreRules rules;
  rules.add("sub/", bytes.substr(end));
  std::ignore = rules.ignores(path, end % 2 == 0);
  rules.truncate(0);
  require(!rules.ignores(path, true));
}
void names(std::string_view bytes) {
  if (const auto name = normal_host_name(bytes)) require(normal_host_name(*name) == name);
  if (const auto place = HostPort::parse(bytes))
    require(HostPort::parse(place->text()).has_value());
  if (const auto url = Url::parse(bytes))
    require(url->text().find_first_of("\r\n ") == std::string::npos);
  std::ignore = EgressRule::parse(bytes);
  if (bytes.find("\r\n\r\n") != std::string_view::npos)
    std::ignore = guest::parse_proxy_request(bytes);
}

void tokens(std::string_view bytes) {
  const Signer signer("the key");
  require(!signer.verify("link", bytes, 0));
  const std::string path = one_line(bytes, 1000);
  std::string token = signer.sign("link", {{"path", path}}, 2);
  require(string_of(member(signer.verify("link", token, 1).value_or(nullptr), "path")) == path);
  if (bytes.size() < 2 || bytes[1] == 0) return;
  char& edited = token[static_cast<unsigned char>(bytes[0]) % token.size()];
  edited = static_cast<char>(edited ^ bytes[1]);
  require(!signer.verify("link", token, 1));
}

void masked_answers(std::string_view bytes) {
  using Framing = FramedMasker::Framing;
  for (const Framing framing : {Framing::none, Framing::grpc, Framing::websocket}) {
    FramedMasker masker(framing, {"abba"});
    std::string out;
    Result<std::string> passed = "";
    for (std::size_t at = 0; passed && at < bytes.size(); at += 3) {
      passed = masker.pass(bytes.substr(at, 3));
      out += passed ? *passed : "";
    }
    if (passed) out += masker.finish();
    require(out.size() <= bytes.size() && out.find("abba") == std::string::npos);
  }
}

void words(std::string_view bytes) {
  if (const auto split = split_words(bytes))
    require(split_words(shell_line(*split)).value_or(Strings{"?"}) == *split);
  static const Profile strict{.commands = CommandPolicy::strict_command};
  std::ignore = rule_on(strict, bytes);
}

}  // namespace
}  // namespace paddock

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace paddock;
  static const auto target = [] {
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
    const std::map<std::string, void (*)(std::string_view)> targets{
        {"frames", &frames},     {"guest", &guest_messages}, {"mcp", &messages},
        {"dns", &dns},           {"names", &names},          {"tokens", &tokens},
        {"words", &words},       {"requests", &requests},    {"tar", &archives},
        {"index", &git_indexes}, {"ignore", &ignore_rules},  {"masker", &masked_answers}};
    return targets.at(environment_variable("FUZZ_TARGET"));
  }();
  target({data, size});
  return 0;
}
