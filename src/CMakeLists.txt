# Most code runs once in a call. Optimising it for size takes half the time, and costs no speed that
# can be measured.
set(for_size $<$<CONFIG:Release>:-Os>)
paddock_precompile(headers_for_speed)
paddock_precompile(headers_for_size)
target_compile_options(headers_for_size PRIVATE ${for_size})

# Each folder is a library. It USES only folders above it in this file, and LINKS libraries of others.
# FOR_SPEED marks those that handle every byte of a stream or a file. Its NAME_test.cpp files go into
# the unit tests.
function(paddock_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg FOR_SPEED "" "USES;LINKS")
  string(REPLACE "/" "_" name paddock_${folder})
  list(TRANSFORM arg_USES REPLACE "/" "_")
  list(TRANSFORM arg_USES PREPEND paddock_)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/toolsets/*.cpp)
  list(FILTER sources EXCLUDE REGEX "(/main|_test)\\.cpp$")
  if(NOT sources)
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE ${arg_USES})
    return()
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_USES} ${arg_LINKS})
  if(arg_FOR_SPEED)
    target_precompile_headers(${name} REUSE_FROM headers_for_speed)
  else()
    target_precompile_headers(${name} REUSE_FROM headers_for_size)
    target_compile_options(${name} PRIVATE ${for_size})
  endif()
endfunction()

# Lets a library #include "embedded/FILE.inc" to get a file of the project as a string literal.
function(paddock_embed library)
  foreach(file ${ARGN})
    file(READ ${PROJECT_SOURCE_DIR}/${file} content)
    file(CONFIGURE OUTPUT embedded/${file}.inc CONTENT "R\"embedded(@content@)embedded\"" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  endforeach()
  target_include_directories(${library} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# The guest, and what it shares with the rest.
paddock_library(base FOR_SPEED LINKS Boost::json tl::expected Threads::Threads)
paddock_library(os FOR_SPEED USES base)
paddock_library(wire FOR_SPEED USES base)
paddock_library(archive FOR_SPEED USES os)
paddock_library(guest USES wire archive LINKS ${PCRE2_STATIC})

# Distributions ship fmt only as a shared library, which the static guest cannot use.
foreach(folder base os wire archive guest)
  target_link_libraries(paddock_${folder} PRIVATE fmt::fmt-header-only)
endforeach()

# What clients and the server share.
paddock_library(crypto FOR_SPEED USES base LINKS OpenSSL::Crypto fmt::fmt)
paddock_library(net FOR_SPEED USES crypto LINKS Boost::url OpenSSL::SSL)
paddock_library(store USES base LINKS SQLite::SQLite3 fmt::fmt)
paddock_library(toml USES base LINKS tomlplusplus::tomlplusplus fmt::fmt)
paddock_library(builtin_images USES os crypto)
paddock_library(egress FOR_SPEED USES os wire net LINKS PkgConfig::cares PkgConfig::nghttp2 resolv)
paddock_library(api USES wire crypto)
paddock_library(diffs USES archive api LINKS PkgConfig::git2 fmt::fmt)
paddock_library(frontends/rest USES net api)
paddock_library(frontends/mcp USES os net api)

# The client.
paddock_library(client USES diffs builtin_images frontends/rest)
paddock_library(cli USES toml egress frontends/mcp client)

# The server's core.
paddock_library(accounts USES store api)
paddock_library(dispatch USES os accounts)
paddock_library(hosts USES archive builtin_images api)
paddock_library(hosts/local USES hosts LINKS criu_rpc)
paddock_library(hosts/operator USES hosts)
paddock_library(hosts/containers USES net hosts)
paddock_library(sandboxes USES egress accounts hosts/operator)

# The features.
paddock_library(features/audit USES dispatch)
paddock_library(features/history USES dispatch sandboxes)
paddock_library(features/secrets USES dispatch sandboxes)
paddock_library(features/environments USES features/secrets)
paddock_library(features/usage USES dispatch sandboxes)
paddock_library(features/lifecycle USES features/secrets features/usage)
paddock_library(features/snapshots USES diffs features/lifecycle)
paddock_library(features/images USES dispatch sandboxes)
paddock_library(features/hosts USES dispatch sandboxes)
paddock_library(features/volumes USES dispatch sandboxes)
paddock_library(features/exec USES features/history features/secrets)
paddock_library(features/files USES features/snapshots)
paddock_library(features/checkouts USES features/files)
paddock_library(features/python USES features/exec)
paddock_library(features/browser USES features/exec features/files)
paddock_library(features/templates USES features/images features/python features/browser)
paddock_library(features/shares USES dispatch sandboxes)
paddock_library(features/desktop USES features/files features/shares)
paddock_library(features/links USES dispatch sandboxes)
paddock_library(features/ssh USES dispatch sandboxes)
paddock_library(features/identity USES dispatch sandboxes)
paddock_library(features/connections USES features/secrets)
paddock_library(features/web USES features/secrets LINKS PkgConfig::gumbo ZLIB::ZLIB)
paddock_library(features/skills USES features/history)
paddock_library(features/webhooks USES dispatch sandboxes)
paddock_library(features/auth USES features/connections features/webhooks)
paddock_library(features/oauth USES features/auth features/shares)
paddock_library(features/activity USES features/exec)
paddock_library(features/metadata_service USES frontends/mcp dispatch sandboxes)

# E2B's protocol. Its tokens and host names lead to sandboxes, so it must be able to look them up.
paddock_library(frontends/e2b USES features/shares features/links LINKS ZLIB::ZLIB)

# The wiring.
paddock_library(server USES cli hosts/local hosts/containers features/audit features/environments
                features/images features/hosts features/python features/browser features/desktop
                features/links features/ssh features/identity features/web features/skills
                features/oauth features/activity features/metadata_service features/volumes
                features/checkouts features/templates frontends/e2b)

find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(
  OUTPUT embedded/criu_rpc.pb-c.c embedded/criu_rpc.pb-c.h
  COMMAND ${PROTOC_C} --c_out=embedded -I ${CMAKE_CURRENT_SOURCE_DIR}/hosts/local criu_rpc.proto
  DEPENDS hosts/local/criu_rpc.proto
  VERBATIM)
add_library(criu_rpc STATIC embedded/criu_rpc.pb-c.c)
set_target_properties(criu_rpc PROPERTIES UNITY_BUILD OFF)
target_include_directories(criu_rpc SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(criu_rpc PUBLIC PkgConfig::protobuf)

paddock_embed(paddock_guest src/guest/docker_engine.sh)
foreach(file python.py rich_results.py jupyter.py node.cjs bash.sh)
  paddock_embed(paddock_guest src/guest/kernels/${file})
endforeach()
paddock_embed(paddock_frontends_e2b src/frontends/e2b/build_steps.sh)
paddock_embed(paddock_features_images src/features/images/builder.py)
paddock_embed(paddock_cli src/cli/compose_devcontainer.py)
paddock_embed(paddock_features_connections src/features/connections/catalogue.json)
paddock_embed(paddock_server skills/paddock/SKILL.md console/index.html console/icon.svg)
include(../console/bundle.cmake)
paddock_embed(paddock_builtin_images images/extend.sh images/chromium-authorities.sh)
foreach(file provider.c openssl.cnf node.cpp uncached.cjs)
  paddock_embed(paddock_builtin_images images/base/randomness/${file})
endforeach()
paddock_embed(paddock_builtin_images images/e2b-base/customize.sh images/e2b-code-interpreter/packages)
foreach(image base data browser desktop docker e2b-desktop)
  paddock_embed(paddock_builtin_images images/${image}/packages images/${image}/customize.sh)
endforeach()

add_executable(paddock main/main.cpp main/all_subcommands.cpp main/manual_commands.cpp)
target_link_libraries(paddock PRIVATE paddock_server CLI11::CLI11)
target_compile_options(paddock PRIVATE ${for_size})

add_executable(build-base-image builtin_images/main.cpp)
target_link_libraries(build-base-image PRIVATE paddock_builtin_images)

add_executable(paddock-guest guest/main.cpp)
target_link_libraries(paddock-guest PRIVATE paddock_guest)
if(NOT PADDOCK_SANITIZE)
  target_link_options(paddock-guest PRIVATE -static -s)
endif()
