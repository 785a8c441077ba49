#pragma once

#include <array>

#include "base/fields.h"

namespace paddock {

namespace stored_kind {
inline constexpr auto files = "files";
inline constexpr auto memory = "saved memory";
inline constexpr auto checkpoint = "checkpoint";
inline constexpr auto image = "image";
inline constexpr auto artifact = "artifact";
inline constexpr auto volume = "volume";
inline constexpr auto build_cache = "build cache";
inline constexpr std::array all{files, memory, checkpoint, image, artifact, volume, build_cache};
}  // namespace stored_kind

struct StoredItem {
  std::string kind;
  std::string name;  // For a checkpoint, SANDBOX/NAME.
  std::string person;
  std::int64_t bytes = 0;

  static void describe(Fields<StoredItem>& fields) {
    fields.required("kind", &StoredItem::kind);
    fields.required("name", &StoredItem::name);
    fields.optional("person", &StoredItem::person);
    fields.required("bytes", &StoredItem::bytes);
  }
};

}  // namespace paddock
