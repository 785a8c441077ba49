#include "api/sandbox_types.h"

#include "api/host_types.h"
#include "base/ids.h"

namespace paddock {

Result<Mount> Mount::parse(std::string_view text) {
  const Names parts = split(trim(text), ':');
  const std::string mode = parts.size() == 3 ? lowercase(parts[2]) : "";
  if (parts.size() != 2 && mode != "ro" && mode != "rw")
    return Error{Code::invalid_argument, quote(text) + " is not a mount",
                 "Write it like cache:/root/.cache or data:/data:ro."};
  auto target = mount_target(parts[1]);
  if (!target) return target.error();
  Mount mount{std::string(parts[0]), std::move(*target)};
  mount.writable = mode.empty() ? !mount.is_folder() : mode == "rw";
  return mount;
}

bool Mount::is_folder() const { return is_id(source, "fld"); }

std::string Mount::shown() const {
  return (is_folder() ? "(folder)" : source) + ":" + target + (writable ? ":rw" : ":ro");
}

Result<> Codec<ServiceList>::decode(ServiceList& out, const json::value& value,
                                    const Decoding& decoding) {
  const auto add = [&](const json::value& item, std::string name) {
    Service& service = out.items.emplace_back(Service{std::move(name)});
    return Codec<Service>::decode(
        service, item.is_string() ? json::object{{"command", item}} : item, decoding);
  };
  json::value storage;
  if (const auto named = expect_kind(value, json::kind::object, storage)) {
    for (const auto& entry : (*named)->get_object()) {
      RETURN_IF_ERROR(add(entry.value(), entry.key()));
    }
    return {};
  }
  const auto list = expect_kind(value, json::kind::array, storage);
  if (!list) return list.error();
  for (const auto& item : (*list)->get_array()) {
    RETURN_IF_ERROR(add(item, std::to_string(out.items.size() + 1)));
  }
  return {};
}

}  // namespace paddock
