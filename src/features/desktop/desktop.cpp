#include "features/desktop/desktop.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace paddock {
namespace {

Error needs(const DesktopAction& wanted, std::string_view operands) {
  return {Code::invalid_argument, wanted.action + " needs " + std::string(operands),
          "Give them, and try again."};
}

// X numbers the buttons from 1, and the wheel's directions after them.
std::string button_number(std::string_view name, std::string_view fallback) {
  const Names buttons{"left", "middle", "right", "up", "down"};
  return std::to_string(std::ranges::find(buttons, name.empty() ? fallback : name) -
                        buttons.begin() + 1);
}

Strings move_to(std::int64_t x, std::int64_t y) {
  return {"mousemove", std::to_string(x), std::to_string(y)};
}

Strings joined(const std::vector<Strings>& parts) {
  Strings all;
  for (const auto& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Result<Strings> press_keys(const DesktopAction& wanted) {
  static const std::map<std::string, std::string> usual{
      {"enter", "Return"}, {"return", "Return"},       {"esc", "Escape"},    {"escape", "Escape"},
      {"tab", "Tab"},      {"backspace", "BackSpace"}, {"delete", "Delete"}, {"up", "Up"},
      {"down", "Down"},    {"left", "Left"},           {"right", "Right"},   {"home", "Home"},
      {"end", "End"},      {"pageup", "Prior"},        {"pagedown", "Next"}, {"space", "space"}};
  Strings words{"key", "--"};
  for (const auto chord : split(wanted.key.empty() ? wanted.text : wanted.key, ' ')) {
    std::string& word = words.emplace_back();
    for (const auto name : split(chord, '+')) {
      const auto known = usual.find(lowercase(name));
      word.append(word.empty() ? "" : "+").append(known == usual.end() ? name : known->second);
    }
    if (chord == "+" || chord.ends_with("++")) word += word.empty() ? "plus" : "+plus";
    // xdotool would take one of its commands for the start of another action. This is no key's
    // name.
    if (word.size() > 1 && word.find('+') == std::string::npos) word += '+';
  }
  return words.size() > 2 ? Result<Strings>(words) : needs(wanted, "key");
}

}  // namespace

Result<Strings> xdotool_arguments(const DesktopAction& wanted) {
  if (wanted.x.has_value() != wanted.y.has_value()) return needs(wanted, "both x and y");
  const Strings start = wanted.x ? move_to(wanted.x.value_or(0), wanted.y.value_or(0)) : Strings();
  const std::string button = button_number(wanted.button, "left");
  if (wanted.action == "click")
    return joined(
        {start, {"click", "--repeat", std::to_string(wanted.count), "--delay", "50", button}});
  if (wanted.action == "key") return press_keys(wanted);
  if (wanted.action == "type")
    return wanted.text.empty() ? needs(wanted, "text")
                               : Result<Strings>({"type", "--", wanted.text});
  if (wanted.action == "scroll") {
    const bool sideways = wanted.direction == "left" || wanted.direction == "right";
    const std::string wheel = sideways ? std::string(wanted.direction == "left" ? "6" : "7")
                                       : button_number(wanted.direction, "down");
    return joined(
        {start, {"click", "--repeat", std::to_string(wanted.amount), "--delay", "10", wheel}});
  }
  if (wanted.action != "drag") return Strings();
  if (!wanted.x || !wanted.y || !wanted.to_x || !wanted.to_y)
    return needs(wanted, "x, y, to_x and to_y");
  // Programs notice a drag only if the pointer moves on the way.
  const Strings pause{"sleep", "0.05"};
  return joined({start,
                 {"mousedown", button},
                 pause,
                 move_to((*wanted.x + *wanted.to_x) / 2, (*wanted.y + *wanted.to_y) / 2),
                 pause,
                 move_to(*wanted.to_x, *wanted.to_y),
                 pause,
                 {"mouseup", button}});
}

}  // namespace paddock
