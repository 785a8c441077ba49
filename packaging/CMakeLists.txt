# What is installed, and the Debian package.
include(GNUInstallDirs)

install(TARGETS paddock paddock-guest)
# scripts/build-criu puts it there. Without it, sandboxes keep only their files.
install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/paddock-criu TYPE BIN OPTIONAL)

# Installs what the program prints for these arguments.
function(paddock_install_output file)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file FILENAME name)
  set(made ${CMAKE_CURRENT_BINARY_DIR}/${name})
  list(JOIN ARGN " " arguments)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:paddock>\" ${arguments}
                                OUTPUT_FILE \"${made}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${made} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
endfunction()

paddock_install_output(man/man1/paddock.1 reference --man)
paddock_install_output(bash-completion/completions/paddock completion bash)
paddock_install_output(zsh/site-functions/_paddock completion zsh)
paddock_install_output(fish/vendor_completions.d/paddock.fish completion fish)

# The prefix is known only when it is installed.
set(unit ${CMAKE_CURRENT_BINARY_DIR}/paddock.service)
install(CODE "configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/paddock.service\" \"${unit}\" @ONLY)")
install(FILES ${unit} DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME paddock.conf)
install(DIRECTORY ../docs ../criu ../skills TYPE DOC)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md TYPE DOC)
install(FILES ../LICENSE TYPE DOC RENAME copyright)

file(STRINGS ../src/base/version.h version REGEX paddock_version)
string(REGEX MATCH "[0-9.]+" CPACK_PACKAGE_VERSION "${version}")
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Paddock project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Disposable Linux sandboxes for AI agents")
set(CPACK_PACKAGE_DESCRIPTION "A self-hosted gateway that serves sandboxes over MCP. A running one forks,
sleeps and rolls back with its memory.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "btrfs-progs, ca-certificates, crun, dbus | dbus-system-bus, debian-archive-keyring, distro-info-data, e2fsprogs, mmdebstrap, nftables, passwd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "git, openssh-client, skopeo")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "sshfs, zstd")
foreach(script postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/${script})
endforeach()
include(CPack)
