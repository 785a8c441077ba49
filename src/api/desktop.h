#pragma once

#include "api/common_arguments.h"
#include "api/operation.h"
#include "api/picture.h"

namespace paddock {

struct DesktopAction {
  std::string action;
  std::optional<std::int64_t> x;
  std::optional<std::int64_t> y;
  std::optional<std::int64_t> to_x;
  std::optional<std::int64_t> to_y;
  std::string button;
  std::int64_t count = 1;
  std::string text;
  std::string key;
  std::string direction;
  std::int64_t amount = 3;
};

}  // namespace paddock

namespace paddock::api {

struct UseDesktop : InSandbox, DesktopAction {
  static constexpr OperationInfo info{
      .name = "sandbox_desktop",
      .summary =
          "Use the 1280 by 800 desktop of a sandbox made with desktop. Each action answers with a "
          "screenshot, and with a URL "
          "where a person can watch and take over. Programs that a command starts appear on it.",
      .route = "POST /v1/sandboxes/{sandbox}/desktop",
      .effect = Effect::runs};

  struct Reply {
    std::vector<Picture> images;
    std::string url;
    std::string note;

    static void describe(Fields<Reply>& fields) {
      fields.required("images", &Reply::images, "The screenshot. Over MCP it is an image block.");
      fields.required("url", &Reply::url,
                      "Signs a browser in to noVNC, on a private share. It works for an hour.");
      fields.optional("note", &Reply::note,
                      "What xdotool had to say, such as of a key that it does not know.");
    }
  };

  static void describe(Fields<UseDesktop>& fields) {
    using Self = DesktopAction;
    InSandbox::describe(fields);
    fields.required("action", &Self::action, "What to do.")
        .headline()
        .one_of({"screenshot", "click", "type", "key", "scroll", "drag"});
    fields
        .optional(
            "x", &Self::x,
            "For click, scroll and drag: pixels from the left. Default: where the pointer is.")
        .range(0, 10'000);
    fields.optional("y", &Self::y, "Pixels from the top.").range(0, 10'000);
    fields.optional("to_x", &Self::to_x, "Where a drag ends.").range(0, 10'000);
    fields.optional("to_y", &Self::to_y, "Likewise.").range(0, 10'000);
    fields.optional("button", &Self::button, "Default left.").one_of({"left", "middle", "right"});
    fields.optional("count", &Self::count, "Of clicks. Default 1.").range(1, 3);
    fields.optional("text", &Self::text, "What to type.").max_bytes(4000);
    fields.optional("key", &Self::key, "Keys with spaces between them, such as ctrl+l or Return.")
        .max_bytes(500);
    fields.optional("direction", &Self::direction, "Of scroll. Default down.")
        .one_of({"up", "down", "left", "right"});
    fields.optional("amount", &Self::amount, "Notches of the wheel. Default 3.").range(1, 100);
  }
};

using DesktopOperations = OperationList<UseDesktop>;

}  // namespace paddock::api
