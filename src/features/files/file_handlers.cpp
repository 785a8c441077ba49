#include "features/files/file_handlers.h"

#include <fmt/core.h>

#include "api/files.h"
#include "base/time_limit.h"
#include "features/files/guest_files.h"
#include "wire/file_protocol.h"

namespace paddock {
namespace {

Task<Result<>> expect_no_stars(const api::WriteFile& args, const Call& call, const Workplace& place,
                               std::string_view bytes) {
  const Strings secrets = call.mask.values();
  if (secrets.empty() || bytes.find("**") == std::string_view::npos) co_return Result<>();
  const auto old =
      co_await ask(place, wire::ReadFile{.path = args.path, .max_bytes = wire::max_file_bytes},
                   {.max_reply_bytes = wire::max_file_bytes + mib});
  if (!old || !overwrites_with_stars(old->content.data, bytes, secrets)) co_return Result<>();
  co_return Error{
      Code::conflict,
      args.path + " holds a secret, and this would put the stars that mask it in its place",
      "Nothing was written. Edit the text around the secret, or delete the file first."};
}

Result<std::vector<wire::Edit>> edits_in(api::EditFile& args) {
  constexpr std::size_t max_edits = 200;
  // Some models fill in every parameter.
  const bool has_single =
      !args.old_text.value_or("").empty() || !args.new_text.value_or("").empty();
  if (has_single && !args.edits.empty())
    return Error{Code::invalid_argument, "old and new are given beside edits",
                 "Make them one of the edits."};
  if (args.edits.size() > max_edits)
    return Error{Code::too_large, "there are over 200 edits", "Write the whole file instead."};
  if (args.edits.empty()) {
    if (!args.old_text || !args.new_text)
      return Error{Code::invalid_argument,
                   "missing parameter " + quote(args.old_text ? "new" : "old"),
                   "Give old and new, or edits."};
    args.edits.push_back({std::move(*args.old_text), std::move(*args.new_text), args.all});
  }
  std::vector<wire::Edit> edits;
  edits.reserve(args.edits.size());
  for (api::TextEdit& edit : args.edits)
    edits.push_back({{std::move(edit.old_text)}, {std::move(edit.new_text)}, edit.all || args.all});
  return edits;
}

class FileHandlers {
 public:
  explicit FileHandlers(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  Task<Result<api::WriteFile::Reply>> run(Call& call, api::WriteFile args) const {
    auto bytes = decode_content(std::move(args.content), args.encoding);
    if (!bytes) co_return bytes.error();
    const auto size = std::ssize(*bytes);
    const auto place = co_await enter_at(sandboxes_, call, args);
    if (!place) co_return place.error();
    CO_RETURN_IF_ERROR(co_await expect_no_stars(args, call, *place, *bytes));
    const auto written = co_await ask(*place, wire::WriteFile{args.path, {std::move(*bytes)}});
    if (!written) co_return written.error();
    co_return api::WriteFile::Reply{args.path, size};
  }

  Task<Result<api::EditFile::Reply>> run(Call& call, api::EditFile args) const {
    auto edits = edits_in(args);
    if (!edits) co_return edits.error();
    Result<std::int64_t> count;
    if (edits->size() == 1) {  // Every guest takes this one.
      count = co_await ask(sandboxes_, call, args, wire::EditFile{std::move(edits->front())});
    } else {
      count = co_await ask(sandboxes_, call, args, wire::ApplyEdits{.edits = std::move(*edits)});
    }
    if (!count) call.mask.add_single_lines();
    if (!count) co_return count.error();
    co_return api::EditFile::Reply{args.path, *count};
  }

  Task<Result<Empty>> run(Call& call, api::DeleteFile args) const {
    const TimeLimit limit(30min, call.stop);
    co_return co_await ask(sandboxes_, call, args, wire::RemoveFile{},
                           {.deadline = never, .stop = limit.token()});
  }

  Task<Result<api::ListFiles::Reply>> run(Call& call, api::ListFiles args) const {
    const auto listing = co_await ask(sandboxes_, call, args, wire::ListFiles{.depth = args.depth});
    if (!listing) co_return listing.error();
    api::ListFiles::Reply reply{.path = listing->real_path, .truncated = listing->truncated};
    for (const auto& entry : listing->entries) {
      reply.entries.push_back(
          {entry.name, entry.type, entry.size, format_time(entry.modified_unix_ms), entry.target});
    }
    co_return reply;
  }

 private:
  Sandboxes& sandboxes_;
};

}  // namespace

void register_file_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes) {
  dispatcher.add(api::FileOperations{}, FileHandlers(sandboxes));
}

}  // namespace paddock
