#include "client/build_context.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "archive/ignore.h"
#include "base/text.h"

namespace paddock::client {

Result<TreeItems> walk_build_context(const std::string& folder, std::string_view dockerignore) {
  // Unlike git's, each pattern starts at the top, and an exception reaches into an excluded folder.
  std::string as_gitignore;
  bool has_exceptions = false;
  const Names lines = split(without_byte_order_mark(dockerignore), '\n');
  for (const auto line : lines) {
    if (line.starts_with('#') || trim(line).empty() || lines.size() > 2000) continue;
    const bool is_exception = trim(line).starts_with('!');
    std::string normal =
        std::filesystem::path(trim(trim(line).substr(is_exception ? 1 : 0))).lexically_normal();
    if (normal.starts_with("**") && normal.size() > 2 && normal[2] != '/') normal.insert(2, "/*");
    const Names names = split(normal, '/');
    const auto is_unusual = [](std::string_view name) {
      return name != "**" && name.find("**") != std::string_view::npos;
    };
    const bool is_understood = std::ranges::none_of(names, is_unusual) && normal.size() < 500;
    if (names.empty() || (!is_exception && !is_understood)) continue;
    has_exceptions = has_exceptions || is_exception;
    as_gitignore += fmt::format("{0}/{1}\n{0}/{1}/**\n", is_exception ? "!" : "",
                                is_understood ? join(names, "/") : "*");
  }
  IgnoreRules rules;
  rules.add("", as_gitignore);

  auto root = open_file(folder, O_DIRECTORY);
  if (!root) return root.error();
  return walk_tree(std::move(*root), [rules, has_exceptions](const TreeItem& item) {
    const bool is_folder = S_ISDIR(item.info.st_mode);
    // One that cannot be read, such as a database's, is passed over if it is excluded.
    const bool may_hold_exception =
        is_folder && has_exceptions &&
        ::faccessat(item.folder->get(), item.name.c_str(), R_OK | X_OK, 0) == 0;
    return !may_hold_exception && rules.ignores(item.path, is_folder);
  });
}

}  // namespace paddock::client
