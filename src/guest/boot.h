#pragma once

// The few files of the image that the guest maintains. A sandbox whose disk is full or whose
// /etc is broken must still come up, so failures here are ignored.

#include <string>

namespace paddock::guest {

void prepare_system_files();
void record_hostname(const std::string& hostname);

}  // namespace paddock::guest
