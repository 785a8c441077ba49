#include "api/sandbox_types.h"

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
