#include "sandboxes/images.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/ids.h"
#include "builtin_images/recipes.h"

namespace paddock {
namespace {

constexpr std::size_t max_images = 2000;

Store::Statement deleting(const std::string& id) {
  return {"DELETE FROM images WHERE id = ?", {id}};
}

}  // namespace

std::vector<std::string> instances_of(const Image& image) {
  std::vector<std::string> instances;
  for (const auto& id : {image.snapshot, image.root}) {
    if (is_id(id, "m")) instances.push_back(id);
  }
  return instances;
}

Store::Statement saving_image(const ImageRecord& record) {
  return {"INSERT INTO images (id, workspace, record) VALUES (?, ?, ?)",
          {record.image.id, record.workspace, to_text(encode(record))}};
}

void SavedProcesses::describe(Fields<SavedProcesses>& fields) {
  fields.required("bytes", &SavedProcesses::bytes);
  fields.required("mounts", &SavedProcesses::mounts);
  fields.required("containers", &SavedProcesses::containers);
  fields.required("services", &SavedProcesses::services);
  fields.required("lineage", &SavedProcesses::lineage);
  fields.required("setup_digest", &SavedProcesses::setup_digest);
  fields.optional("env", &SavedProcesses::env);
}

void ImageRecord::describe(Fields<ImageRecord>& fields) {
  fields.required("workspace", &ImageRecord::workspace);
  fields.required("name", &ImageRecord::name);
  fields.required("source", &ImageRecord::source);
  fields.optional("size", &ImageRecord::size);
  fields.required("image", &ImageRecord::image);
  fields.required("created_unix_ms", &ImageRecord::created_unix_ms);
  fields.optional("owner", &ImageRecord::owner);
  fields.optional("bytes", &ImageRecord::bytes);
  fields.optional("processes", &ImageRecord::processes);
  fields.optional("feature_json", &ImageRecord::feature_json);
  fields.optional("is_template", &ImageRecord::is_template);
  fields.optional("labels", &ImageRecord::labels);
}

Task<Result<>> Images::load() {
  const auto rows = co_await store_.query({"SELECT id, record FROM images"});
  if (!rows) co_return rows.error();
  for (const auto& row : *rows) {
    auto record = decode_text<ImageRecord>(row[1]);
    if (!record) co_return record.error().during("reading the record of " + row[0]);
    remember(std::move(*record));
  }
  co_return Result<>();
}

const ImageRecord* Images::find(const Caller& caller, std::string_view reference) const {
  for (const auto& [id, record] : by_id_) {
    if (record.workspace == caller.workspace && !record.is_template &&
        (id == reference || record.name == without_latest(reference)))
      return &record;
  }
  return nullptr;
}

Error Images::no_such(const Caller& caller, std::string_view reference) const {
  const auto own = list(caller);
  Names names = recipe_names();
  for (const auto& record : own) names.emplace_back(record.name);
  return {Code::not_found, "there is no image " + quote(reference),
          suggest(reference, names) + " `paddock image pull` brings in another."};
}

std::vector<ImageRecord> Images::list(const Caller& caller) const {
  std::vector<ImageRecord> records;
  for (const auto& entry : by_id_) {
    if (entry.second.workspace == caller.workspace && !entry.second.is_template)
      records.push_back(entry.second);
  }
  std::ranges::sort(records, {}, &ImageRecord::name);
  return records;
}

std::vector<ImageRecord> Images::templates_in(const std::string& workspace) const {
  std::vector<ImageRecord> records;
  for (const auto& [id, record] : by_id_) {
    if (record.workspace == workspace && record.is_template) records.push_back(record);
  }
  return records;
}

std::vector<StoredItem> Images::stored_in(const std::string& workspace) const {
  std::vector<StoredItem> items;
  for (const auto& [id, record] : by_id_) {
    if (record.workspace == workspace)
      items.push_back({stored_kind::image, record.name, record.owner, record.bytes});
  }
  return items;
}

Result<> Images::hold(const Image& image, InstancePins& pins) const {
  for (const auto& instance : instances_of(image)) {
    if (!by_id_.contains(image.id))
      return Error{Code::not_found, "the image has just been removed or replaced", "Try again."};
    pins.hold(instance);
  }
  return {};
}

void Images::remember(ImageRecord record) {
  for (const auto& instance : instances_of(record.image)) collector_.pin(instance);
  const std::string id = record.image.id;
  by_id_[id] = std::move(record);
}

Task<> Images::forget(std::string id) {
  const auto entry = by_id_.extract(id);
  if (!entry) co_return;
  warm_pool_.drop_image(id);
  for (const auto& instance : instances_of(entry.mapped().image))
    co_await collector_.unpin(instance);
}

Task<Result<>> Images::add(ImageRecord record) {
  const auto permit = co_await changing_.acquire();
  const ImageRecord* same_name = find({.workspace = record.workspace}, record.name);
  const std::string replaced =
      same_name != nullptr && !record.is_template ? same_name->image.id : "";
  if (replaced.empty() && by_id_.size() >= max_images) {
    co_return Error{Code::exhausted, fmt::format("a gateway holds at most {} images", max_images),
                    "Remove some."};
  }
  const Store::Statement insert = saving_image(record);
  CO_RETURN_IF_ERROR(co_await store_.change({deleting(replaced), insert}));
  remember(std::move(record));
  co_await forget(replaced);
  co_return Result<>();
}

Task<Result<>> Images::remove(std::string id) {
  const auto permit = co_await changing_.acquire();
  auto deleted = co_await store_.change({deleting(id)});
  if (deleted) co_await forget(id);
  co_return deleted;
}

}  // namespace paddock
