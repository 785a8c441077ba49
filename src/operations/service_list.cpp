#include "operations/service_list.h"

namespace paddock {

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
      if (auto added = add(entry.value(), entry.key()); !added) return added;
    }
    return {};
  }
  const auto list = expect_kind(value, json::kind::array, storage);
  if (!list) return list.error();
  for (const auto& item : (*list)->get_array()) {
    if (auto added = add(item, std::to_string(out.items.size() + 1)); !added) return added;
  }
  return {};
}

}  // namespace paddock
