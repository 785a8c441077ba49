#include "client/image_pull.h"

#include <fcntl.h>

#include <filesystem>

#include "api/catalog.h"
#include "archive/packer.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/undo.h"
#include "base/workers.h"
#include "builtin_images/image_name.h"

namespace paddock::client {
namespace {

// Files, one after another.
class Concatenation {
 public:
  explicit Concatenation(Strings files, ByteProgress progress)
      : files_(std::move(files)), progress_(std::move(progress)) {
    for (const auto& file : files_) {
      std::error_code ignored;
      total_ +=
          sizes_.emplace_back(static_cast<std::int64_t>(std::filesystem::file_size(file, ignored)));
    }
  }

  [[nodiscard]] const std::vector<std::int64_t>& sizes() const { return sizes_; }

  Task<Result<std::string>> next() {
    co_await sleep_for(0s);
    for (; left_ == 0 && index_ < files_.size(); ++index_) {
      auto file = open_file(files_[index_], O_RDONLY);
      if (!file) co_return file.error();
      file_ = std::move(*file);
      left_ = sizes_[index_];
    }
    auto piece = read_piece(file_, left_, "a layer");
    if (!piece) co_return piece;
    left_ -= std::ssize(*piece);
    done_ += std::ssize(*piece);
    if (progress_) progress_(done_, total_);
    co_return piece;
  }

 private:
  Strings files_;
  std::vector<std::int64_t> sizes_;
  std::size_t index_ = 0;
  Fd file_;
  std::int64_t left_ = 0;
  std::int64_t done_ = 0;
  std::int64_t total_ = 0;
  ByteProgress progress_;
};

}  // namespace

Task<Result<json::value>> pull_image(Pull pull, json::object arguments) {
  const auto name = image_name(pull.source.name);
  if (!name) co_return name.error();
  // Not /tmp, which may be memory.
  const std::string folder =
      environment_variable("TMPDIR", "/var/tmp") + "/paddock-pull-" + random_text(12);
  CO_RETURN_IF_ERROR(make_folder(folder, 0700));
  const Undo clean([&] { std::ignore = remove_tree(folder); });
  Workers worker(1);
  const auto image = co_await worker.run(
      [&] { return fetch_image(pull.source, pull.insecure, folder, pull.on_step, pull.stop); });
  if (!image)
    co_return pull.stop.stop_requested() ? Error{Code::cancelled, "the pull was interrupted", {}}
                                         : image.error();

  Concatenation layers(image->layers, pull.progress);
  arguments["image"] = *name;
  arguments["source"] = "pulled from " + one_line(pull.source.reference, 400);
  arguments["env"] = encode(image->environment);
  arguments["user"] = image->user;
  arguments["workdir"] = image->workdir;
  arguments["layer_bytes"] = encode(layers.sizes());
  co_return co_await pull.invoke(
      operation_named("image_import"), std::move(arguments),
      {.stop = pull.stop, .body = std::bind_front(&Concatenation::next, &layers)});
}

}  // namespace paddock::client
