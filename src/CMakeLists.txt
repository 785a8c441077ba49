# Each folder is a library. One may use only those above it in this file.
function(paddock_library folder)
  string(REPLACE "/" "_" name ${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(paddock_${name} STATIC ${sources})
  target_include_directories(paddock_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(paddock_${name} PUBLIC ${ARGN})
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

paddock_library(base Boost::json tl::expected Threads::Threads)
paddock_library(wire paddock_base)
paddock_library(trees paddock_base)
paddock_library(guest paddock_wire paddock_trees)

# Distributions ship fmt only as a shared library, which the static guest cannot use.
foreach(library paddock_base paddock_wire paddock_trees paddock_guest)
  target_link_libraries(${library} PRIVATE fmt::fmt-header-only)
endforeach()

paddock_library(crypto paddock_base OpenSSL::Crypto fmt::fmt)
paddock_library(images paddock_crypto)
paddock_library(hosts/local paddock_trees paddock_images paddock_wire)
paddock_library(hosts/operator paddock_images paddock_wire)
paddock_library(net paddock_crypto Boost::url OpenSSL::SSL)
paddock_library(store paddock_base SQLite::SQLite3 fmt::fmt)
paddock_library(accounts paddock_store paddock_crypto)
paddock_library(egress paddock_net)
paddock_library(sandboxes paddock_accounts paddock_egress paddock_images paddock_wire)
paddock_library(access paddock_sandboxes paddock_trees)
paddock_library(skills paddock_accounts)
paddock_library(secrets paddock_access)
paddock_library(web paddock_secrets PkgConfig::gumbo ZLIB::ZLIB)
paddock_library(operations paddock_secrets paddock_skills paddock_web)
paddock_library(mcp paddock_operations)
paddock_library(rest paddock_operations)
paddock_library(gateway paddock_mcp paddock_rest paddock_hosts_local paddock_hosts_operator
                tomlplusplus::tomlplusplus)
paddock_library(client paddock_rest)
paddock_library(cli paddock_gateway paddock_client)

paddock_embed(paddock_guest src/guest/kernel.py)
paddock_embed(paddock_images images/extend.sh)
foreach(image base data browser desktop)
  paddock_embed(paddock_images images/${image}/packages images/${image}/customize.sh)
endforeach()

add_executable(paddock cli/main.cpp)
target_link_libraries(paddock PRIVATE paddock_cli CLI11::CLI11)

add_executable(paddock-guest guest/main.cpp)
target_link_libraries(paddock-guest PRIVATE paddock_guest)
if(NOT PADDOCK_SANITIZE)
  target_link_options(paddock-guest PRIVATE -static -s)
endif()

install(TARGETS paddock paddock-guest)
# scripts/build-criu puts it there. Without it, sandboxes keep only their files.
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/paddock-criu TYPE BIN OPTIONAL)
