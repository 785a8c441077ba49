find_package(GTest CONFIG REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

# Optimising them would take longer than running them.
add_compile_options(-O0 -U_FORTIFY_SOURCE)
paddock_precompile(test_headers <gmock/gmock.h> <rapidcheck.h>)
target_link_libraries(test_headers PRIVATE GTest::gmock_main)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit-tests ${sources})
target_link_libraries(unit-tests PRIVATE paddock_cli paddock_guest GTest::gmock_main ${RAPIDCHECK})
target_precompile_headers(unit-tests REUSE_FROM test_headers)
add_test(NAME unit-tests COMMAND unit-tests)
