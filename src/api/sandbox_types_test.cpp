#include "api/sandbox_types.h"

#include "support.h"

namespace paddock {
namespace {

TEST(Mount, IsReadAsPeopleWriteIt) {
  const auto shown = [](const char* text) { return Mount::parse(text).value_or(Mount{}).shown(); };
  EXPECT_EQ(shown(" cache:/root//.npm/ "), "cache:/root/.npm:rw");
  EXPECT_EQ(shown("data:/work/./in:RO"), "data:/workspace/in:ro");
}

TEST(Mount, ItsTargetIsAlwaysAPlainPathOutsideTheKernelsFolders) {
  for_all([] {
    const auto mount =
        Mount::parse("a:/" + text_from({"/", "/", ".", "proc", "a", "work", ":ro", "\n", "]"}));
    if (!mount) return;
    const std::string folder = mount->target + "/";
    for (const char* part : {"//", "/./", "/../", ":", "\n", "]"})
      RC_ASSERT(folder.find(part) == std::string::npos);
    RC_ASSERT(!folder.starts_with("/proc/"));
    RC_ASSERT(Mount::parse(mount->shown()).value_or(Mount{}).shown() == mount->shown());
  });
}

}  // namespace
}  // namespace paddock
