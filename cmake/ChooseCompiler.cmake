# g++ 12 destroys temporaries twice in co_await statements, so clang 19 is preferred where it is
# installed, and an older compiler is refused.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(PADDOCK_CLANG clang++-19)
  if(PADDOCK_CLANG)
    set(CMAKE_CXX_COMPILER ${PADDOCK_CLANG})
    string(REPLACE "clang++" "clang" CMAKE_C_COMPILER ${PADDOCK_CLANG})
  endif()
endif()

find_program(PADDOCK_CCACHE ccache)
if(PADDOCK_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let one cache serve every checkout. For the rest, see Precompile.cmake.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_PCH_EXTSUM=1 ${PADDOCK_CCACHE})
endif()

function(paddock_check_compiler)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    set(needed 13)
  else()
    set(needed 19)
  endif()
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS needed)
    message(FATAL_ERROR "Paddock needs clang 19 or g++ 13, or later. Install clang-19, delete the "
                        "build folder and configure again; scripts/setup installs it.")
  endif()
endfunction()
