#pragma once

#include <optional>
#include <string>

// AES-256-GCM. `key` is any secret text. What was sealed opens only under the same `label`.
namespace paddock {

std::string seal(std::string_view key, std::string_view label, std::string_view plain);
std::optional<std::string> unseal(std::string_view key, std::string_view label,
                                  std::string_view sealed);

}  // namespace paddock
