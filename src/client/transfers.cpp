#include "client/transfers.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "api/catalog.h"
#include "archive/packer.h"
#include "base/ids.h"
#include "base/undo.h"
#include "client/checkout.h"
#include "client/git_folder.h"
#include "diffs/apply.h"
#include "wire/file_protocol.h"

namespace paddock::client {
namespace {

namespace fs = std::filesystem;

constexpr auto git_note =
    ".git was left out: nothing from a sandbox is written there. Use `paddock git fetch` to bring "
    "commits out.";

using Pieces = std::function<Result<std::string>()>;

class Meter {
 public:
  Meter(const Transfer& transfer, std::int64_t total) : transfer_(transfer), total_(total) {}

  void add(std::size_t bytes) {
    done_ += static_cast<std::int64_t>(bytes);
    if (transfer_.progress) transfer_.progress(done_, total_);
  }

 private:
  const Transfer& transfer_;
  std::int64_t total_;
  std::int64_t done_ = 0;
};

Task<Result<std::string>> next_piece(const Pieces& pieces, Meter& meter) {
  co_await sleep_for(0s);  // A fast receiver would otherwise keep Ctrl-C from being seen.
  auto piece = pieces();
  if (piece) meter.add(piece->size());
  co_return piece;
}

Task<Result<TransferView>> send(const Transfer& transfer, std::string_view operation,
                                json::object arguments, Pieces pieces, std::int64_t total) {
  arguments["sandbox"] = transfer.sandbox;
  arguments["path"] = transfer.path;
  if (transfer.host) arguments["host"] = true;
  Meter meter(transfer, total);
  auto reply = co_await transfer.invoke(
      operation_named(operation), std::move(arguments),
      {.stop = transfer.stop,
       .body = std::bind_front(&next_piece, std::cref(pieces), std::ref(meter))});
  if (!reply) co_return reply.error();
  reply->as_object()["local_path"] = transfer.local_path;
  co_return decode<TransferView>(*reply);
}

struct Reception {
  Taker take;
  Meter meter;
  std::stop_source stop;
  Result<> outcome;
};

Task<> take_event(Reception& reception, wire::Event event) {
  if (event.kind != "data" || !reception.outcome) co_return;
  reception.meter.add(event.bytes.data.size());
  reception.outcome = reception.take(event.bytes.data);
  if (!reception.outcome) reception.stop.request_stop();
}

Task<Result<TransferView>> receive_tree(const Transfer& transfer, std::string_view operation,
                                        json::object arguments, std::string inner) {
  CO_RETURN_IF_ERROR(make_folder(transfer.local_path));
  const auto named = open_file(transfer.local_path, O_DIRECTORY);
  if (!named) co_return named.error();
  const auto root = open_confined(*named, split(inner, '/'), Symlinks::refused, IfMissing::create);
  if (!root) co_return root.error();
  Unpacker unpacker(Fd(::fcntl((*root)->get(), F_DUPFD_CLOEXEC, 0)), Unpacker::Kind::download);
  auto done = co_await receive(transfer, operation, std::move(arguments),
                               std::bind_front(&Unpacker::feed, &unpacker), 0);
  if (done) done = unpacker.finish();
  if (!done) co_return done.error();
  co_return TransferView{.path = transfer.path,
                         .local_path = transfer.local_path,
                         .files = unpacker.tally().files,
                         .bytes = unpacker.tally().bytes,
                         .note = unpacker.left_git_out() ? git_note : ""};
}

Result<TreeItems> items_of(const std::string& folder, FolderUpload kind) {
  if (kind != FolderUpload::everything) return walk_checkout(folder, History::included);
  auto root = open_file(folder, O_DIRECTORY);
  if (!root) return root.error();
  return walk_tree(std::move(*root));
}

// About what their archive takes.
std::int64_t archive_size(const TreeItems& items) {
  constexpr std::int64_t block = tar_block_bytes;
  std::int64_t bytes = 2 * block;
  while (const auto item = items().value_or(std::nullopt)) {
    bytes += block +
             (S_ISREG(item->info.st_mode) ? (item->info.st_size + block - 1) / block * block : 0);
  }
  return bytes;
}

// Empty if it has its history, or none is to be expected.
std::string why_no_history(const std::string& folder) {
  if (exists(folder + "/.git")) {
    return git_folder_items(folder).empty()
               ? "Its history did not come along, because its .git leads to no repository."
               : "";
  }
  const auto tracked = output_of(git_command(folder, {"rev-list", "-1", "HEAD", "--", "."}), kib);
  return tracked.value_or("").empty()
             ? ""
             : "Its history did not come along, because it is only a part of a repository. For git "
               "to work, bring the repository's top folder.";
}

Task<Result<TransferView>> upload_folder(const Transfer& transfer, FolderUpload kind) {
  const auto counted =
      transfer.progress ? items_of(transfer.local_path, kind) : Result<TreeItems>(Error{});
  auto items = items_of(transfer.local_path, kind);
  if (!items) co_return items.error();
  Packer packer(std::move(*items));
  const bool is_checkout = kind != FolderUpload::everything;
  const json::object arguments{{"source", is_checkout ? real_path(transfer.local_path) : ""},
                               {"as_origin", kind == FolderUpload::origin}};
  auto view =
      co_await send(transfer, "archive_put", arguments, std::bind_front(&Packer::next, &packer),
                    counted ? archive_size(*counted) : 0);
  const std::string why = view && is_checkout ? why_no_history(transfer.local_path) : "";
  if (!why.empty()) append_words(view->note, why);
  co_return view;
}

Result<> check_destination(const std::string& path) {
  if (!enters_git(split(real_path(path), '/'))) return {};
  return Error{Code::denied,
               "nothing from a sandbox is written into .git, and " + quote(path) + " leads there",
               "Choose another place."};
}

Task<Result<TransferView>> download_file(Transfer transfer, json::value entry) {
  fs::path place = transfer.local_path;
  if (std::error_code ignored; !place.has_filename() || is_directory(place, ignored))
    place /= fs::path(transfer.path).filename();
  CO_RETURN_IF_ERROR(check_destination(place));
  auto draft = AtomicFile::at(
      absolute(place),
      (static_cast<mode_t>(number_in(entry, "mode")) & 0777U & ~current_umask()) | 0600U);
  if (!draft) co_return draft.error();
  std::int64_t bytes = 0;
  const auto take = [&](std::string_view piece) {
    bytes += std::ssize(piece);
    return draft->write(piece);
  };
  auto done = co_await receive(transfer, "content_get", {{"host", transfer.host}}, take,
                               number_in(entry, "size"));
  if (done) done = draft->commit();
  if (!done) co_return done.error();
  co_return TransferView{.path = transfer.path, .local_path = place, .files = 1, .bytes = bytes};
}

// Tells the gateway that the changes are merged. Conflicts of earlier merges that nobody has
// touched since are added to `changes`, as git goes on listing unmerged paths.
Task<> acknowledge(const Transfer& transfer, std::string offer, const Fd& folder,
                   std::vector<AppliedChange>& changes) {
  constexpr std::size_t max_remembered = 200;
  if (!std::ranges::all_of(changes, &AppliedChange::is_taken)) co_return;
  StringMap conflicts;
  for (const auto& change : changes) {
    if (change.change == "conflict" && conflicts.size() < max_remembered)
      conflicts[change.path] = conflict_fingerprint(folder, change.path, transfer.sandbox);
  }
  const auto tell = [&] {
    return transfer.invoke(
        operation_named("changes_taken"),
        json::object{
            {"sandbox", transfer.sandbox}, {"offer", offer}, {"conflicts", encode(conflicts)}},
        {});
  };
  // If this fails, as for a key that only reads, the next merge repeats this one.
  const auto reply = co_await tell();
  if (!reply) co_return;
  const std::size_t told = conflicts.size();
  for (const auto& [path, fingerprint] :
       decode<StringMap>(member(*reply, "earlier_conflicts")).value_or(StringMap())) {
    const auto names = plain_names(path);
    if (!names || names->empty() || conflicts.size() == max_remembered ||
        conflict_fingerprint(folder, path, transfer.sandbox) != fingerprint)
      continue;
    if (conflicts.emplace(path, fingerprint).second)
      changes.push_back({path, "conflict", "from an earlier apply, until you edit or touch it"});
  }
  if (conflicts.size() > told) std::ignore = co_await tell();
}

}  // namespace

Task<Result<>> receive(const Transfer& transfer, std::string_view operation, json::object arguments,
                       Taker take, std::int64_t total) {
  arguments["sandbox"] = transfer.sandbox;
  arguments["path"] = transfer.path;
  Reception reception{std::move(take), Meter(transfer, total)};
  const std::stop_callback pass_on(transfer.stop, [&] { reception.stop.request_stop(); });
  const auto reply = co_await transfer.invoke(
      operation_named(operation), std::move(arguments),
      {reception.stop.get_token(), std::bind_front(&take_event, std::ref(reception))});
  co_return reply || !reception.outcome ? reception.outcome : reply.error();
}

Task<Result<TransferView>> push(Transfer transfer) {
  // A file that git ignores here may have come from the sandbox, and must not count as deleted.
  std::string ignored;
  auto items = walk_checkout(transfer.local_path, History::left_out, [&](const std::string& path) {
    ignored.append(path).push_back('\0');
  });
  if (!items) co_return items.error();
  const auto parts = std::make_shared<std::deque<TreeItems>>(1, std::move(*items));
  parts->emplace_back([&ignored]() -> Result<std::optional<TreeItem>> {
    if (ignored.empty()) return std::nullopt;
    return TreeItem::with_content(wire::kept_paths_file, std::exchange(ignored, {}));
  });
  Packer packer(in_sequence(parts));
  transfer.host = false;
  const json::object arguments{{"source", real_path(transfer.local_path)}};
  co_return co_await send(transfer, "changes_put", arguments,
                          std::bind_front(&Packer::next, &packer), 0);
}

std::string real_path(const std::string& path) {
  std::error_code failure;
  const std::string real = fs::weakly_canonical(fs::absolute(path, failure), failure);
  return real.size() > 1 && real.ends_with('/') ? real.substr(0, real.size() - 1) : real;
}

Task<Result<TransferView>> upload(Transfer transfer, FolderUpload kind) {
  const auto file = open_file(transfer.local_path, O_RDONLY | O_NONBLOCK);
  if (!file) co_return file.error();
  struct stat info{};
  ::fstat(file->get(), &info);
  if (S_ISDIR(info.st_mode)) co_return co_await upload_folder(transfer, kind);
  if (!S_ISREG(info.st_mode)) {
    co_return Error{Code::invalid_argument,
                    quote(transfer.local_path) + " is neither a file nor a folder",
                    "Pipe it into a command instead."};
  }
  std::int64_t left = info.st_size;
  const auto pieces = [&] {
    auto piece = read_piece(*file, left, transfer.local_path);
    if (piece) left -= std::ssize(*piece);
    return piece;
  };
  const json::object arguments{{"name", fs::path(transfer.local_path).filename().string()},
                               {"mode", std::int64_t{info.st_mode & 0777U}}};
  co_return co_await send(transfer, "content_put", arguments, pieces, info.st_size);
}

Task<Result<TransferView>> download(Transfer transfer, std::string inner) {
  CO_RETURN_IF_ERROR(check_destination(transfer.local_path + "/" + inner));
  const json::object where{
      {"sandbox", transfer.sandbox}, {"path", transfer.path}, {"host", transfer.host}};
  auto entry =
      co_await transfer.invoke(operation_named("file_stat"), where, {.stop = transfer.stop});
  if (!entry) co_return entry.error();
  transfer.path = string_of(member(*entry, "path"));
  if (member(*entry, "type") != "directory")
    co_return co_await download_file(std::move(transfer), std::move(*entry));
  co_return co_await receive_tree(transfer, "archive_get", {{"host", transfer.host}},
                                  std::move(inner));
}

Task<Result<TransferView>> apply(Transfer transfer, json::object arguments) {
  CO_RETURN_IF_ERROR(check_destination(transfer.local_path));
  const auto folder = open_file(transfer.local_path, O_DIRECTORY);
  if (!folder) co_return folder.error();
  const std::string hidden = hidden_name();
  const std::string staging = transfer.local_path + "/" + hidden;
  const Undo clean([&] { std::ignore = remove_tree(staging); });
  arguments["source"] = real_path(transfer.local_path);
  const std::string offer = random_text(16);
  arguments["offer"] = offer;
  const auto received = co_await receive_tree(transfer, "changes_get", arguments, hidden);
  if (!received) co_return received;

  const auto top = open_file(staging, O_DIRECTORY);
  if (!top) co_return top.error();
  const auto before = open_confined(*top, {"before"}, Symlinks::refused, IfMissing::create);
  const auto after = open_confined(*top, {"after"}, Symlinks::refused, IfMissing::create);
  if (!before || !after) co_return (before ? after : before).error();
  auto changes = apply_changes(**before, **after, *folder, transfer.sandbox);
  if (!changes) co_return changes.error();
  co_await acknowledge(transfer, offer, *folder, *changes);
  const auto conflicts = std::ranges::count(*changes, "conflict", &AppliedChange::change);
  co_return TransferView{.local_path = transfer.local_path,
                         .changes = std::move(*changes),
                         .conflicts = conflicts,
                         .note = received->note};
}

}  // namespace paddock::client
