#include "guest/transfers.h"

#include <fcntl.h>

#include <filesystem>

#include "archive/packer.h"
#include "guest/files.h"
#include "guest/user_rights.h"

namespace paddock::guest {
namespace {

Task<Result<>> read_into(Stream& body, std::function<Result<>(std::string_view)> take) {
  std::string piece;
  while (true) {
    piece.clear();
    const auto count = co_await body.read(piece, wire::window_bytes);
    if (!count) co_return count.error();
    if (*count == 0) co_return Result<>();
    CO_RETURN_IF_ERROR(take(piece));
  }
}

}  // namespace

Task<Result<wire::Moved>> send_file(wire::SendFile request, wire::Incoming& call) {
  const auto account = account_named(request.user);
  if (!account) co_return account.error();
  const auto file = as_account(*account, [&] { return open_regular(request.path); });
  if (!file) co_return file.error();
  const std::int64_t size = std::max<std::int64_t>(::lseek(file->get(), 0, SEEK_END), 0);
  ::lseek(file->get(), request.offset, SEEK_SET);
  co_await call.emit({"size", {std::to_string(size)}});
  const auto wanted =
      std::clamp<std::int64_t>(size - request.offset, 0, request.length.value_or(size));
  for (std::int64_t left = wanted; left > 0 && !call.channel->closed();) {
    auto piece = read_piece(*file, left, request.path);
    if (!piece) co_return piece.error();
    left -= std::ssize(*piece);
    co_await call.emit({"data", {std::move(*piece)}});
  }
  co_return wire::Moved{1, wanted, request.path};
}

Task<Result<wire::Moved>> send_tree(wire::SendTree request, wire::Incoming& call) {
  const auto account = account_named(request.user);
  if (!account) co_return account.error();
  auto root = as_account(*account, [&] { return open_file(request.path, O_DIRECTORY); });
  if (!root) co_return root.error();
  const auto is_mounted = [](const TreeItem& item) {
    return std::ranges::any_of(Names{"proc/", "sys/", "dev/", "work/", ".paddock/"},
                               [&](auto folder) { return item.path.starts_with(folder); });
  };
  Packer packer(
      request.as_image ? walk_tree(std::move(*root), is_mounted) : walk_tree(std::move(*root)),
      request.as_image);
  while (!call.channel->closed()) {
    auto piece = as_account(*account, [&] { return packer.next(); });
    if (!piece) co_return piece.error();
    if (piece->empty()) break;
    co_await call.emit({"data", {std::move(*piece)}});
  }
  co_return wire::Moved{packer.tally().files, packer.tally().bytes, request.path};
}

Task<Result<wire::Moved>> receive(wire::ReceiveFile request, Stream& body) {
  const auto account = account_named(request.user);
  if (!account) co_return account.error();
  std::filesystem::path path = request.path;
  if (std::error_code ignored;
      !request.name.empty() && (!path.has_filename() || is_directory(path, ignored))) {
    path /= request.name;
  }
  auto draft = as_account(*account, [&] { return begin_file(path, request.mode); });
  if (!draft) co_return draft.error();
  wire::Moved moved{.files = 1, .path = path};
  auto done = co_await read_into(body, [&](std::string_view piece) {
    moved.bytes += std::ssize(piece);
    return draft->write(piece);
  });
  if (done) done = as_account(*account, [&] { return draft->commit(); });
  if (!done) co_return done.error();
  co_return moved;
}

Task<Result<wire::Moved>> receive(wire::ReceiveTree request, Stream& body) {
  const auto account = account_named(request.user);
  if (!account) co_return account.error();
  auto root = as_account(*account, [&] {
    const auto made = make_folder(request.path);
    return made ? open_file(request.path, O_DIRECTORY) : made.error();
  });
  if (!root) co_return root.error();

  std::error_code ignored;
  const std::string real_path = std::filesystem::canonical(request.path, ignored);
  Unpacker unpacker(std::move(*root),
                    request.layer ? Unpacker::Kind::layer : Unpacker::Kind::upload);
  auto done = co_await read_into(body, [&](std::string_view piece) {
    return as_account(*account, [&] { return unpacker.feed(piece); });
  });
  if (done) done = unpacker.finish();
  if (!done) co_return done.error();
  co_return wire::Moved{unpacker.tally().files, unpacker.tally().bytes, real_path};
}

}  // namespace paddock::guest
