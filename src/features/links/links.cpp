#include "features/links/links.h"

#include <fcntl.h>

#include <filesystem>

#include "archive/packer.h"
#include "crypto/sha256.h"
#include "features/links/file_response.h"
#include "net/hang_up_watch.h"
#include "sandboxes/setup.h"
#include "sandboxes/workplace.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

// A sandbox's links of an earlier generation are revoked.
struct LinkGeneration {
  std::int64_t number = 0;

  static void describe(Fields<LinkGeneration>& fields) {
    fields.optional("link_generation", &LinkGeneration::number);
  }
};

std::int64_t generation_of(const SandboxRecord& record) {
  return record.feature_data<LinkGeneration>().number;
}

Error ended() {
  return {Code::not_found, "this link has been revoked, or its sandbox deleted",
          "Ask for a new one."};
}

// Whoever holds a link can read its claims.
std::string pseudonym(const std::string& person) { return sha256(person).substr(0, 16); }

std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

Task<Result<wire::FileEntry>> find_file(const SandboxHandle& handle, std::string path) {
  auto entry = co_await handle.ask(wire::StatFile{path});
  if (!entry || (entry->type == "file" && entry->size >= 0)) co_return entry;
  co_return Error{Code::invalid_argument, quote(path) + " is not a file",
                  "Pack a folder into one, or share a server for it."};
}

// Gives the part of the file that is to follow.
Task<FileResponse> begin(http::Exchange& exchange, std::string name, std::int64_t size) {
  // We give no validator, so a condition on one cannot hold.
  const auto range =
      exchange.headers().find("If-Range") ? "" : exchange.headers().find("Range").value_or("");
  FileResponse response = file_response(name, size, range);
  co_await exchange.begin(response.headers, response.length, response.status);
  if (exchange.method() == "HEAD") response.length = 0;
  co_return response;
}

Task<> send_piece(http::Exchange& exchange, const std::function<bool()>& still_valid,
                  wire::Event event) {
  if (!still_valid()) exchange.abort();
  if (event.kind == "data") co_await exchange.send_in_time(std::move(event.bytes.data));
}

}  // namespace

bool Links::has_lost_access(const SandboxRecord& record, std::string_view maker) const {
  const auto is_maker = [&](const auto& key) {
    return key.first == record.workspace && pseudonym(key.second) == maker;
  };
  for (const auto& [key, account] : accounts_.provider_accounts.all()) {
    if (account.removed && is_maker(key)) return true;
  }
  for (const auto& [key, person] : accounts_.people.all()) {
    if (!is_maker(key)) continue;
    const Caller now{key.first, key.second, scope_named(person.scope)};
    return now.scope < Scope::sandboxes || !now.reaches(record.workspace, record.audience());
  }
  return false;
}

Task<Result<Links::Made>> Links::make(const SandboxHandle& handle, std::string maker,
                                      std::string path, std::int64_t expires_unix_ms, bool keep,
                                      std::stop_token stop) {
  path = std::filesystem::path(path).lexically_normal();
  const SandboxRecord& record = handle.sandbox()->record();
  const std::string workdir = work_context_of(sandboxes_.profiles, record).workdir;
  if (!is_in_workspace(path) && (workdir.empty() || !path.starts_with(workdir + "/"))) {
    co_return Error{Code::invalid_argument, quote(path) + " is not a file in the workspace",
                    "Copy it to /workspace first."};
  }
  CO_RETURN_IF_ERROR(co_await find_file(handle, path));
  json::object claims{{"sandbox", record.id},
                      {"path", path},
                      {"generation", generation_of(record)},
                      {"maker", pseudonym(maker)}};
  Made made;
  if (keep) {
    const auto artifact = co_await artifacts_.keep(handle, path, expires_unix_ms, std::move(stop));
    if (!artifact) co_return artifact.error();
    made.artifact = artifact->id;
    claims = {{"artifact", artifact->id}};
  }
  claims["name"] = name_of(path);
  made.target =
      Target{{link_segment, signer_.sign("link", claims, expires_unix_ms), name_of(path)}}.text();
  co_return made;
}

Task<Result<>> Links::revoke(SandboxPtr sandbox) {
  auto done = co_await sandboxes_.amend(sandbox, [](SandboxRecord& record) {
    record.set_feature_data(LinkGeneration{generation_of(record) + 1});
    return Result<>();
  });
  Strings kept;
  for (const auto& [id, artifact] : artifacts_.all()) {
    if (artifact.sandbox == sandbox->record().id) kept.push_back(id);
  }
  for (const auto& id : kept) {
    if (done) done = co_await artifacts_.remove(id);
  }
  co_return done;
}

Task<> Links::serve(http::Exchange& exchange, std::string token) {
  const auto claims = signer_.verify("link", token, unix_ms());
  Result<> sent;
  if (!claims) {
    sent = claims.error();
  } else if (string_of(member(*claims, "name")) != exchange.target().segments.back()) {
    sent = Error{Code::denied, "this link is for another file", "Check that it was copied whole."};
  } else if (exchange.method() != "GET" && exchange.method() != "HEAD") {
    sent = Error{Code::denied, "a link can only be read", {}};
  } else if (const std::string artifact = text_in(*claims, "artifact"); !artifact.empty()) {
    sent = co_await send_kept(exchange, artifact);
  } else {
    sent = co_await send_live(exchange, *claims);
  }
  if (sent) co_await exchange.end("");
  if (!sent && !exchange.streaming()) co_await exchange.respond(http::text_response(sent.error()));
}

Task<Result<>> Links::send_live(http::Exchange& exchange, json::value claims) {
  const SandboxPtr sandbox = sandboxes_.registry.with_id(string_of(member(claims, "sandbox")));
  const std::function<bool()> valid = [&] {
    return sandbox && member(claims, "generation") == generation_of(sandbox->record());
  };
  if (!valid() || has_lost_access(sandbox->record(), text_in(claims, "maker"))) co_return ended();
  const http::HangUpWatch watch(exchange);
  const auto handle = co_await sandboxes_.acquire_running(sandbox, watch.token());
  if (!handle) co_return handle.error();
  const std::string path = text_in(claims, "path");
  const auto file = co_await find_file(*handle, path);
  if (!file) co_return file.error();

  const auto part = co_await begin(exchange, name_of(path), file->size);
  const auto sent = co_await handle->ask(
      wire::SendFile{path, part.offset, part.length},
      {.deadline = never,
       .stop = watch.token(),
       .on_event = std::bind_front(&send_piece, std::ref(exchange), std::cref(valid)),
       .max_reply_bytes = mib});
  co_return sent ? Result<>() : sent.error();
}

Task<Result<>> Links::send_kept(http::Exchange& exchange, std::string id) {
  const std::function<bool()> valid = [&] { return artifacts_.all().contains(id); };
  if (!valid()) co_return ended();
  const Artifact artifact = artifacts_.all().at(id);
  const auto file = open_file(artifacts_.file_of(id), O_RDONLY);
  if (!file) co_return ended();
  const auto part = co_await begin(exchange, artifact.name, artifact.size);
  ::lseek(file->get(), part.offset, SEEK_SET);
  for (std::int64_t left = part.length; left > 0 && !exchange.peer_gone();) {
    auto piece =
        co_await artifacts_.disk().run([&] { return read_piece(*file, left, artifact.name); });
    if (!piece) co_return piece.error();
    left -= std::ssize(*piece);
    co_await send_piece(exchange, valid, {"data", {std::move(*piece)}});
  }
  co_return Result<>();
}

}  // namespace paddock
