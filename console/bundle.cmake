# Builds the console into paddock_gateway.
set(console ${CMAKE_CURRENT_LIST_DIR})
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/embedded/console)
file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS ${console}/src/*)

add_custom_command(
  OUTPUT ${console}/node_modules/.package-lock.json
  COMMAND npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
  DEPENDS ${console}/package-lock.json
  WORKING_DIRECTORY ${console}
  COMMENT "Fetching the console's libraries")
add_custom_command(
  OUTPUT ${bundle}/main.js.inc ${bundle}/main.css.inc
  COMMAND node bundle.mjs ${bundle}
  DEPENDS ${console}/node_modules/.package-lock.json ${console}/bundle.mjs ${console_sources}
  WORKING_DIRECTORY ${console}
  COMMENT "Bundling the console"
  VERBATIM)
target_sources(paddock_gateway PRIVATE ${bundle}/main.js.inc ${bundle}/main.css.inc)
