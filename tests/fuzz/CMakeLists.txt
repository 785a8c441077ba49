# It is always compiled, so that it is linted.
add_library(fuzz-targets OBJECT targets.cpp)
target_link_libraries(fuzz-targets PUBLIC paddock_server paddock_guest)
if(PADDOCK_SANITIZE MATCHES fuzzer)
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz-targets)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
