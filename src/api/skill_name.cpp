#include "api/skill_name.h"

#include "base/text.h"

namespace paddock {

std::string skill_folder_name(std::string_view key) {
  std::string name = lowercase(key.substr(0, 64));
  for (char& c : name) {
    if ((c < 'a' || c > 'z') && (c < '0' || c > '9')) c = '-';
  }
  name = join(split(name, '-'), "-");
  return name.empty() ? "skill" : name;
}

}  // namespace paddock
