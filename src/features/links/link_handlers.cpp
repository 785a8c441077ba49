#include "features/links/link_handlers.h"

#include "api/links.h"
#include "sandboxes/workplace.h"

namespace paddock {
namespace {

api::ArtifactView artifact_view(const Artifact& artifact) {
  return {artifact.id, artifact.name, artifact.sandbox, artifact.size,
          format_time(artifact.expires_unix_ms)};
}

class LinkHandlers {
 public:
  LinkHandlers(Sandboxes& sandboxes, std::string public_url, Artifacts& artifacts, Links& links)
      : sandboxes_(sandboxes),
        public_url_(std::move(public_url)),
        artifacts_(artifacts),
        links_(links) {}

  Task<Result<api::LinkFile::Reply>> run(Call& call, api::LinkFile args) const {
    if (args.revoke) {
      const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
      if (!sandbox) co_return sandbox.error();
      CO_RETURN_IF_ERROR(co_await links_.revoke(*sandbox));
      co_return api::LinkFile::Reply{.revoked = true};
    }
    if (args.path.empty())
      co_return Error{Code::invalid_argument, R"(missing parameter "path")", "Name the file."};
    const auto place = co_await Workplace::enter(sandboxes_, call.caller, args.sandbox, call.stop);
    if (!place) co_return place.error();
    const auto path = co_await place->absolute(args.path);
    if (!path) co_return path.error();
    const std::int64_t expires_unix_ms = unix_ms() + (1000 * args.ttl_seconds);
    const auto made = co_await links_.make(place->handle(), call.caller.person, *path,
                                           expires_unix_ms, args.keep, call.stop);
    if (!made) co_return made.error();
    co_return api::LinkFile::Reply{public_url_ + made->target, format_time(expires_unix_ms),
                                   made->artifact};
  }

  Task<Result<api::ListArtifacts::Reply>> run(Call& call, api::ListArtifacts /*args*/) const {
    api::ListArtifacts::Reply reply;
    for (const auto& entry : artifacts_.all()) {
      if (call.caller.reaches(entry.second.workspace, entry.second.audience))
        reply.artifacts.push_back(artifact_view(entry.second));
    }
    co_return reply;
  }

  Task<Result<api::ArtifactView>> run(Call& call, api::DeleteArtifact args) const {
    const auto& all = artifacts_.all();
    const auto found = all.find(args.artifact);
    if (found == all.end() ||
        !call.caller.reaches(found->second.workspace, found->second.audience)) {
      co_return Error{Code::not_found, "there is no artifact " + quote(args.artifact),
                      "It may have expired."};
    }
    const auto view = artifact_view(found->second);
    CO_RETURN_IF_ERROR(co_await artifacts_.remove(args.artifact));
    co_return view;
  }

 private:
  Sandboxes& sandboxes_;
  std::string public_url_;
  Artifacts& artifacts_;
  Links& links_;
};

}  // namespace

void register_link_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, std::string public_url,
                            Artifacts& artifacts, Links& links) {
  dispatcher.add(api::LinkOperations{},
                 LinkHandlers(sandboxes, std::move(public_url), artifacts, links));
}

}  // namespace paddock
