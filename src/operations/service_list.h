#pragma once

#include "sandboxes/profile.h"

namespace paddock {

// Services as an argument: a list of objects, as the schema says. Models also send bare commands,
// or an object with the names as keys, as a profile has it.
struct ServiceList {
  std::vector<Service> items;

  [[nodiscard]] bool empty() const { return items.empty(); }
};

template <>
struct Codec<ServiceList> {
  static json::object type() { return Codec<std::vector<Service>>::type(); }
  static Result<> decode(ServiceList& out, const json::value& value, const Decoding& decoding);
  static json::value encode(const ServiceList& list, std::string& attachments) {
    return Codec<std::vector<Service>>::encode(list.items, attachments);
  }
};

}  // namespace paddock
