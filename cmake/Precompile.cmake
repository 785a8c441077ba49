# Parsing the libraries' headers is half the time of a file. This makes a target that parses them
# once, for others to name in REUSE_FROM.
function(paddock_precompile target)
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <chrono> <coroutine> <deque> <filesystem> <functional> <list> <map> <memory> <optional>
    <set> <span> <stop_token> <string> <utility> <variant> <vector>
    <boost/json/value.hpp> <tl/expected.hpp> ${ARGN})
  target_link_libraries(${target} PRIVATE Boost::json tl::expected)

  # The result holds the checkout's path. So ccache must not keep it, and knows it by this file
  # instead. It still reads the headers themselves.
  set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER "")
  file(CONFIGURE OUTPUT CMakeFiles/${target}.dir/cmake_pch.hxx.pch.sum CONTENT ${target})
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # CMake would add a path that ccache cannot make relative.
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -include-pch <PCH_FILE>)
else()
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()
