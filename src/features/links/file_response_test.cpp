
#include "features/links/file_response.h"

#include "support.h"

namespace paddock {
namespace {

TEST(FileResponse, ARangeNeverLeavesTheFile) {
  for_all([] {
    const std::int64_t size = *rc::gen::inRange(0, 30);
    const auto number = [] {
      return *rc::gen::element<std::string>("", "0", "1", "29", "-1", "9223372036854775807",
                                            "1,2-3", "x");
    };
    const auto part = file_response("a", size, "bytes=" + number() + "-" + number());
    RC_ASSERT(std::min(part.offset, part.length) >= 0);
    RC_ASSERT(part.offset + part.length <= size);
    RC_ASSERT((part.status == 416) == (part.status != 200 && part.length == 0));
  });
}

TEST(FileResponse, ANameStaysText) {
  const auto headers = file_response("a\r\nb\".svg", 0, "").headers;
  EXPECT_EQ(headers.find("Content-Disposition"), "inline; filename*=UTF-8''a%0D%0Ab%22.svg");
  EXPECT_THAT(std::string(headers.find("Content-Security-Policy").value_or("")),
              HasSubstr("sandbox"));
}

}  // namespace
}  // namespace paddock
