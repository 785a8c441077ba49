// The ways into a sandbox: shares, links and ssh.

#include "access/ssh.h"
#include "operations/arguments.h"
#include "operations/catalog.h"
#include "operations/services.h"
#include "sandboxes/workplace.h"

namespace paddock {
namespace {

struct SharePort : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_share",
      .summary =
          "Put an HTTP server in a sandbox on a URL of its own, for a person to open. WebSockets "
          "work, and a request wakes the sandbox.",
      .route = "POST /v1/sandboxes/{sandbox}/shares",
      .effect = Effect::replaces};
  std::int64_t port = 0;
  std::string access;
  bool close = false;

  struct Reply {
    std::int64_t port = 0;
    std::string url;
    std::string access;
    std::string sign_in_url;
    std::optional<bool> closed;

    static void describe(Fields<Reply>& fields) {
      fields.required("port", &Reply::port, "In the sandbox.");
      fields.optional("url", &Reply::url, "It stays the same until the share is closed.");
      fields.optional("access", &Reply::access, "public or private.");
      fields.optional("sign_in_url", &Reply::sign_in_url,
                      "Of a private share: for an hour, it lets a browser in.");
      fields.optional("closed", &Reply::closed, "With close: whether the port had been shared.");
    }
  };

  static void describe(Fields<SharePort>& fields) {
    InSandbox::describe(fields);
    fields.required("port", &SharePort::port, "Where the server listens.").range(3, 65'535);
    fields
        .optional("access", &SharePort::access,
                  "public, for anyone with the URL, unless it is shared already; private needs a "
                  "key or a sign-in.")
        .one_of({"public", "private"});
    fields.optional("close", &SharePort::close, "End the share, and cut its connections.");
  }

  static Task<Result<Reply>> run(Call& call, SharePort args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    Shares& shares = call.services.shares;
    if (args.close) {
      const auto closed = co_await shares.close(*sandbox, args.port);
      if (!closed) co_return closed.error();
      co_return Reply{.port = args.port, .closed = *closed};
    }
    const auto share = co_await shares.open(
        *sandbox, args.port,
        args.access.empty() ? std::nullopt : std::optional(args.access == "private"));
    if (!share) co_return share.error();
    co_return Reply{args.port, shares.addresses().of(share->label).text(),
                    share->is_private ? "private" : "public",
                    share->is_private ? shares.sign_in_url(*share, call.caller) : ""};
  }
};

struct LinkFile : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_link",
      .summary =
          "Make a link to one file in the workspace, to hand to a person: better than pasting it. "
          "Whoever holds the link can read the file until it expires.",
      .route = "POST /v1/sandboxes/{sandbox}/links",
      .effect = Effect::changes};
  std::string path;
  std::int64_t ttl_seconds = 3600;
  bool keep = false;
  bool revoke = false;

  struct Reply {
    std::string url;
    std::string expires_at;
    std::string artifact;
    bool revoked = false;

    static void describe(Fields<Reply>& fields) {
      fields.optional("url", &Reply::url, "It needs no key.");
      fields.optional("expires_at", &Reply::expires_at, "In RFC 3339.");
      fields.optional("artifact", &Reply::artifact, "With keep: the id of the copy.");
      fields.optional("revoked", &Reply::revoked, "Every earlier link has ended.");
    }
  };

  static void describe(Fields<LinkFile>& fields) {
    InSandbox::describe(fields);
    fields.optional("path", &LinkFile::path, "The file.").max_bytes(max_path_bytes);
    fields.optional("ttl_seconds", &LinkFile::ttl_seconds, "How long the link works. Default 3600.")
        .range(1, 90 * 86'400);
    fields.optional("keep", &LinkFile::keep, "Link a copy, which outlives the sandbox.");
    fields.optional("revoke", &LinkFile::revoke,
                    "Instead, end every link that was made for the sandbox.");
  }

  static Task<Result<Reply>> run(Call& call, LinkFile args) {
    if (args.revoke) {
      const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
      if (!sandbox) co_return sandbox.error();
      if (auto revoked = co_await call.services.links.revoke(*sandbox); !revoked)
        co_return revoked.error();
      co_return Reply{.revoked = true};
    }
    if (args.path.empty())
      co_return Error{Code::invalid_argument, R"(missing parameter "path")", "Name the file."};
    const auto place =
        co_await Workplace::enter(call.sandboxes, call.caller, args.sandbox, call.stop, false);
    if (!place) co_return place.error();
    const auto path = co_await place->absolute(args.path);
    if (!path) co_return path.error();
    const std::int64_t expires_unix_ms = unix_ms() + (1000 * args.ttl_seconds);
    const auto made = co_await call.services.links.make(place->visit(), call.caller.person, *path,
                                                        expires_unix_ms, args.keep, call.stop);
    if (!made) co_return made.error();
    co_return Reply{call.services.url + made->target, format_time(expires_unix_ms), made->artifact};
  }
};

struct ArtifactView {
  std::string id;
  std::string name;
  std::string sandbox;
  std::int64_t size = 0;
  std::string expires_at;

  static ArtifactView of(const Artifact& artifact) {
    return {artifact.id, artifact.name, artifact.sandbox, artifact.size,
            format_time(artifact.expires_unix_ms)};
  }

  static void describe(Fields<ArtifactView>& fields) {
    fields.required("id", &ArtifactView::id, "Its art_ id.");
    fields.required("name", &ArtifactView::name, "The file's name.");
    fields.required("sandbox", &ArtifactView::sandbox, "The id of the sandbox that it came from.");
    fields.required("size", &ArtifactView::size, "In bytes.");
    fields.required("expires_at", &ArtifactView::expires_at, "When it will be deleted.");
  }
};

struct ListArtifacts {
  static constexpr OperationInfo info{.name = "artifact_list",
                                      .summary = "List the files that links with keep have copied.",
                                      .route = "GET /v1/artifacts",
                                      .scope = Scope::read_only};

  struct Reply {
    std::vector<ArtifactView> artifacts;

    static void describe(Fields<Reply>& fields) {
      fields.required("artifacts", &Reply::artifacts, "Each as artifact_delete gives it.");
    }
  };

  static void describe(Fields<ListArtifacts>& /*fields*/) {}

  static Task<Result<Reply>> run(Call& call, ListArtifacts /*args*/) {
    Reply reply;
    for (const auto& entry : call.services.artifacts.all()) {
      if (call.caller.reaches(entry.second.workspace, entry.second.audience))
        reply.artifacts.push_back(ArtifactView::of(entry.second));
    }
    co_return reply;
  }
};

struct DeleteArtifact {
  static constexpr OperationInfo info{.name = "artifact_delete",
                                      .summary = "Delete such a copy, and so end its link.",
                                      .route = "DELETE /v1/artifacts/{artifact}",
                                      .effect = Effect::replaces};
  using Reply = ArtifactView;
  std::string artifact;

  static void describe(Fields<DeleteArtifact>& fields) {
    fields.required("artifact", &DeleteArtifact::artifact, "Its art_ id.");
  }

  static Task<Result<Reply>> run(Call& call, DeleteArtifact args) {
    const auto& all = call.services.artifacts.all();
    const auto found = all.find(args.artifact);
    if (found == all.end() ||
        !call.caller.reaches(found->second.workspace, found->second.audience)) {
      co_return Error{Code::not_found, "there is no artifact " + quote(args.artifact),
                      "It may have expired."};
    }
    const auto view = ArtifactView::of(found->second);
    if (auto removed = co_await call.services.artifacts.remove(args.artifact); !removed)
      co_return removed.error();
    co_return view;
  }
};

struct GetSshKeys : InSandbox {
  static constexpr OperationInfo info{
      .name = "ssh_keys",
      .summary = "Get the key that opens this sandbox alone, and its host key.",
      .route = "POST /v1/sandboxes/{sandbox}/ssh/keys",
      .effect = Effect::adjusts,
      .watched = false};

  struct Reply : SshAccess {
    static void describe(Fields<Reply>& fields) {
      fields.required("private_key", &Reply::private_key, "In PEM.");
      fields.required("host_key", &Reply::host_key, "As in known_hosts.");
    }
  };

  static Task<Result<Reply>> run(Call& call, GetSshKeys args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const auto access = co_await ssh_access(call.sandboxes, call.services.keyring, *sandbox);
    if (!access) co_return access.error();
    co_return Reply{*access};
  }
};

struct ConnectSsh : InSandbox {
  static constexpr OperationInfo info{.name = "ssh_connect",
                                      .summary =
                                          "A WebSocket whose binary messages are an ssh "
                                          "connection. An empty one ends its direction.",
                                      .route = "GET /v1/sandboxes/{sandbox}/ssh",
                                      .effect = Effect::runs,
                                      .shape = Shape::duplex};
  using Reply = Empty;

  static Task<Result<Reply>> run(Call& call, ConnectSsh args) {
    const auto place =
        co_await Workplace::enter(call.sandboxes, call.caller, args.sandbox, call.stop, false);
    if (!place) co_return place.error();
    const auto sshd =
        co_await connect_to_sshd(call.sandboxes, call.services.keyring, place->visit());
    if (!sshd) co_return sshd.error();
    const auto client = co_await call.accept(Framing::removed);
    const std::stop_callback on_stop(call.stop, [&] { (*sshd)->abort(); });
    co_await splice(client, *sshd);
    co_return Empty{};
  }
};

}  // namespace

std::vector<Operation> access_operations() {
  return {declare<SharePort>(),      declare<LinkFile>(),   declare<ListArtifacts>(),
          declare<DeleteArtifact>(), declare<GetSshKeys>(), declare<ConnectSsh>()};
}

}  // namespace paddock
