#include "features/files/file_detail_handlers.h"

#include "api/file_details.h"
#include "base/any_stop.h"
#include "features/files/guest_files.h"
#include "sandboxes/execution.h"

namespace paddock {
namespace {

// The entries of a folder as they arrive, within what the gateway will hold for one call.
struct Listing {
  static constexpr std::int64_t max_bytes = 128 * mib;

  Task<> take(wire::Event event) {
    bytes += std::ssize(event.bytes.data);
    auto more = decode_text<std::vector<wire::FileDetails>>(event.bytes.data);
    if (more) std::ranges::move(*more, std::back_inserter(entries));
    if (bytes > max_bytes || std::ssize(entries) > api::max_described_files) full.request_stop();
    co_return;
  }

  std::vector<wire::FileDetails> entries;
  std::int64_t bytes = 0;
  std::stop_source full;
};

class FileDetailHandlers {
 public:
  explicit FileDetailHandlers(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  Task<Result<api::DescribeFile::Reply>> run(Call& call, api::DescribeFile args) const {
    Listing listing;
    const AnyStop stop(call.stop, listing.full.get_token());
    const auto details =
        co_await ask(sandboxes_, call, args, wire::DescribeFile{.depth = args.depth},
                     {.stop = stop.token(), .on_event = std::bind_front(&Listing::take, &listing)});
    if (listing.full.stop_requested())
      co_return Error{Code::too_large, args.path + " has over 200,000 entries to that depth",
                      "List fewer levels, or use find in a command."};
    if (!details) co_return details.error();
    co_return api::DescribeFile::Reply{*details, std::move(listing.entries)};
  }

  Task<Result<wire::FileDetails>> run(Call& call, api::MakeFolder args) const {
    co_return co_await ask(sandboxes_, call, args,
                           wire::MakeFolder{.owner = args.owner, .mode = args.mode});
  }

  Task<Result<wire::FileDetails>> run(Call& call, api::MoveFile args) const {
    const auto place = co_await enter_at(sandboxes_, call, args);
    if (!place) co_return place.error();
    const auto to = co_await place->absolute(args.to);
    if (!to) co_return to.error();
    const auto renamed =
        co_await ask(*place, wire::RenameFile{.path = args.path, .owner = args.owner, .to = *to});
    if (!renamed) co_return renamed.error();
    if (!*renamed) CO_RETURN_IF_ERROR(co_await move_by_copy(call, *place, args.path, *to));
    co_return co_await ask(*place, wire::DescribeFile{*to});
  }

  Task<Result<wire::FileDetails>> run(Call& call, api::SetPermissions args) const {
    co_return co_await ask(
        sandboxes_, call, args,
        wire::SetPermissions{.uid = args.uid, .gid = args.gid, .mode = args.mode});
  }

  Task<Result<api::StartWatch::Reply>> run(Call& call, api::StartWatch args) const {
    const wire::StartWatch request{
        .id = new_id("watch"), .recursive = args.recursive, .with_details = args.with_details};
    CO_RETURN_IF_ERROR(co_await ask(sandboxes_, call, args, request));
    co_return api::StartWatch::Reply{request.id};
  }

  Task<Result<api::ReadWatch::Reply>> run(Call& call, api::ReadWatch args) const {
    const auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const AnyStop stop(call.stop, call.gone);
    auto events = co_await handle->ask(
        wire::ReadWatch{args.watch, 1000 * args.wait_seconds},
        {.deadline = after(std::chrono::seconds(args.wait_seconds) + 1min), .stop = stop.token()});
    if (!events) co_return events.error();
    co_return api::ReadWatch::Reply{std::move(*events)};
  }

  Task<Result<Empty>> run(Call& call, api::EndWatch args) const {
    const auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    co_return co_await handle->ask(wire::EndWatch{args.watch});
  }

 private:
  // The workspace, /dev/shm and each volume are mounts of their own.
  Task<Result<>> move_by_copy(Call& call, const Workplace& place, std::string from,
                              std::string to) const {
    const wire::RunJob job{.id = new_id("job"),
                           .command = shell_line({"mv", "-fT", "--", from, to}),
                           .cwd = "/",
                           .timeout_ms = Milliseconds(1h).count(),
                           .max_bytes = kib,
                           .user = place.user()};
    const auto report = co_await execute(sandboxes_, place.handle(), job, call.stop, {});
    if (!report) co_return report.error();
    if (report->state.exit_code == 0) co_return Result<>();
    co_return Error{Code::conflict, one_line(trim(report->err.head.data), kib),
                    "The original is still there."};
  }

  Sandboxes& sandboxes_;
};

}  // namespace

void register_file_detail_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes) {
  dispatcher.add(api::FileDetailOperations{}, FileDetailHandlers(sandboxes));
}

}  // namespace paddock
