cmake_minimum_required(VERSION 3.25)
include(cmake/ChooseCompiler.cmake)
project(paddock LANGUAGES C CXX)
paddock_check_compiler()

option(PADDOCK_TESTS "Build the unit tests" OFF)
set(PADDOCK_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    -fstack-protector-strong -ffunction-sections -fdata-sections)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-Wl,--gc-sections,-z,relro,-z,now)
if(PADDOCK_SANITIZE)
  add_compile_options(-fsanitize=${PADDOCK_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PADDOCK_SANITIZE})
endif()

set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cares REQUIRED IMPORTED_TARGET libcares)
pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(git2 REQUIRED IMPORTED_TARGET libgit2)
pkg_check_modules(gumbo REQUIRED IMPORTED_TARGET gumbo)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
find_library(PCRE2_STATIC libpcre2-8.a REQUIRED)

# The files of a library are compiled as one, so that the templates which they share are instantiated
# and optimised once. Names in unnamed namespaces must therefore differ within a library.
option(CMAKE_UNITY_BUILD "Compile the files of a library as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

include(cmake/Precompile.cmake)

add_subdirectory(src)
add_subdirectory(packaging)

if(PADDOCK_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
