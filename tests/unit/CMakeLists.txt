find_package(GTest CONFIG REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit-tests ${sources})
target_link_libraries(unit-tests PRIVATE paddock_cli paddock_guest GTest::gmock_main ${RAPIDCHECK})
# Optimising them would take longer than running them.
target_compile_options(unit-tests PRIVATE -O0 -U_FORTIFY_SOURCE)
add_test(NAME unit-tests COMMAND unit-tests)
