find_package(GTest CONFIG REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

# Optimising them would take longer than running them.
add_compile_options(-O0 -U_FORTIFY_SOURCE)
paddock_precompile(test_headers <gmock/gmock.h> <rapidcheck.h>)
target_link_libraries(test_headers PRIVATE GTest::gmock_main)

# The tests lie beside the code that they test. This folder has what they share.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/src/*_test.cpp)
add_executable(unit-tests ${sources})
target_include_directories(unit-tests PRIVATE .)
target_link_libraries(unit-tests PRIVATE paddock_server paddock_guest GTest::gmock_main ${RAPIDCHECK})
target_precompile_headers(unit-tests REUSE_FROM test_headers)
add_test(NAME unit-tests COMMAND unit-tests)
