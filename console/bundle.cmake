# Builds the console into paddock_server.
set(console ${CMAKE_CURRENT_LIST_DIR})
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/embedded/console)
file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS ${console}/src/*)

# Every build folder shares these, so a new one leaves them as they are.
set(installed ${console}/node_modules/.installed-lock)
add_custom_command(
  OUTPUT ${installed}
  COMMAND sh -c "cmp -s package-lock.json \"$0\" || (npm ci --ignore-scripts --no-audit --no-fund --loglevel=error && cp package-lock.json \"$0\")" ${installed}
  DEPENDS ${console}/package-lock.json
  WORKING_DIRECTORY ${console}
  COMMENT "Fetching the console's libraries"
  VERBATIM)
add_custom_command(
  OUTPUT ${bundle}/main.js.inc ${bundle}/main.css.inc
  COMMAND node bundle.mjs ${bundle}
  DEPENDS ${installed} ${console}/bundle.mjs ${console_sources}
  WORKING_DIRECTORY ${console}
  COMMENT "Bundling the console"
  VERBATIM)
target_sources(paddock_server PRIVATE ${bundle}/main.js.inc ${bundle}/main.css.inc)
