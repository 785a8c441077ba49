#include "features/files/transfer_handlers.h"

#include "api/transfers.h"
#include "archive/git_config.h"
#include "features/files/guest_files.h"
#include "features/snapshots/diff.h"
#include "sandboxes/setup.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

// The caller sets the pace, so there is no deadline.
wire::CallOptions streaming(const Call& call) {
  return {.deadline = never,
          .stop = call.stop,
          .on_event = call.body ? nullptr : call.on_event,
          .max_reply_bytes = mib,
          .body = call.body};
}

// `paddock` leaves them out itself, but a curl line sends the repository's config as it is.
Task<Result<std::string>> without_git_credentials(Source archive,
                                                  std::shared_ptr<GitConfigFilter> filter) {
  while (true) {
    const auto piece = co_await archive();
    if (!piece || piece->empty()) co_return piece;
    auto passed = filter->pass(*piece);
    if (!passed || !passed->empty()) co_return passed;
  }
}

// The guest announces the size of the whole file.
Task<> with_size_of_part(wire::EventSink sink, wire::SendFile part, wire::Event event) {
  if (event.kind == "size") {
    const std::int64_t whole =
        std::max<std::int64_t>(parse_integer(event.bytes.data).value_or(0), 0);
    event.bytes.data = std::to_string(
        std::clamp<std::int64_t>(whole - part.offset, 0, part.length.value_or(INT64_MAX)));
  }
  if (sink) co_await sink(std::move(event));
}

class TransferHandlers {
 public:
  explicit TransferHandlers(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  Task<Result<api::StatFile::Reply>> run(Call& call, api::StatFile args) const {
    const auto entry = co_await ask(sandboxes_, call, args, wire::StatFile{});
    if (!entry) co_return entry.error();
    co_return api::StatFile::Reply{args.path, entry->type, entry->size, entry->mode,
                                   format_time(entry->modified_unix_ms)};
  }

  Task<Result<api::Received>> run(Call& call, api::PutContent args) const {
    const auto moved = co_await ask(sandboxes_, call, args,
                                    wire::ReceiveFile{.name = args.name,
                                                      .mode = args.mode,
                                                      .owner = args.owner,
                                                      .attributes = args.attributes},
                                    streaming(call));
    if (!moved) co_return moved.error();
    co_return api::Received{moved->path, moved->files, moved->bytes};
  }

  Task<Result<Empty>> run(Call& call, api::GetContent args) const {
    const wire::SendFile request{.offset = args.offset, .length = args.length};
    call.on_event = std::bind_front(&with_size_of_part, call.on_event, request);
    CO_RETURN_IF_ERROR(co_await ask(sandboxes_, call, args, request, streaming(call)));
    co_return Empty{};
  }

  Task<Result<api::Received>> run(Call& call, api::PutArchive args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const bool is_checkout = !args.source.empty();
    if (is_checkout)
      call.body =
          std::bind_front(&without_git_credentials, call.body, std::make_shared<GitConfigFilter>());
    const SandboxRecord& record = handle->sandbox()->record();
    const auto folder = sandbox_path(
        args.path, args.host ? "" : work_context_of(sandboxes_.profiles, record).workdir);
    if (!folder) co_return folder.error();
    if (args.as_origin) CO_RETURN_IF_ERROR(expect_on_own_disk(record, *folder));
    const wire::ReceiveTree request{
        .lists_others = is_checkout,
        .left_out = is_checkout ? mounts_below(record, *folder) : Strings()};
    const auto moved = co_await ask(sandboxes_, call, args, request, streaming(call));
    if (!moved) co_return moved.error();
    const bool again =
        !args.source.empty() &&
        std::ranges::count(handle->sandbox()->record().uploads, args.source, &Upload::source) > 0;
    if (!args.source.empty() || args.as_origin) {
      const Upload upload{.path = moved->path, .source = args.source, .others = moved->others};
      CO_RETURN_IF_ERROR(
          co_await remember_upload(sandboxes_, handle->sandbox(), upload, args.as_origin));
    }
    co_return api::Received{
        args.path, moved->files, moved->bytes,
        again ? "Changes now count from this upload. What the sandbox changed before "
                "it must be downloaded by its path. With changes_only, an upload merges instead."
              : ""};
  }

  Task<Result<Empty>> run(Call& call, api::GetArchive args) const {
    CO_RETURN_IF_ERROR(co_await ask(sandboxes_, call, args, wire::SendTree{}, streaming(call)));
    co_return Empty{};
  }

  Task<Result<Empty>> run(Call& call, api::GetChanges args) const {
    const auto handle = co_await sandboxes_.acquire(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    CO_RETURN_IF_ERROR(make_absolute(sandboxes_.profiles, handle->sandbox()->record(), args));
    const auto sent = co_await export_changes(sandboxes_, call.caller, handle->sandbox(), args,
                                              call.on_event, call.stop);
    if (!sent) co_return sent.error();
    co_return Empty{};
  }

 private:
  Sandboxes& sandboxes_;
};

}  // namespace

void register_transfer_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes) {
  dispatcher.add(api::TransferOperations{}, TransferHandlers(sandboxes));
}

}  // namespace paddock
