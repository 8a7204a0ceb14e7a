# What is installed beside the program and the library, and the Debian package of it all.
install(FILES completion.bash RENAME jitscope
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completion.zsh RENAME _jitscope DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

install(DIRECTORY jmh DESTINATION ${CMAKE_INSTALL_DATADIR}/jitscope)

# In the checkout's layout, so that the pages' links hold.
install(FILES ../README.md ../CONTRIBUTING.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian_layout.cmake)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The jitscope authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "profiler, disassembler and editor for JIT-compiled code")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "jitscope samples a program from outside, with whole stacks through native and
JIT code, and shows the machine code that ran. This package includes
libjitscope, by which a JIT describes its code, and its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
# patch assembles with GNU as, and these libraries are loaded when first used.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CAPSTONE REQUIRED capstone)
string(REGEX MATCH "^[0-9]+" capstone_major ${CAPSTONE_VERSION})
set(CPACK_DEBIAN_PACKAGE_DEPENDS "binutils, libcapstone${capstone_major}, libpfm4")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libdebuginfod1)
include(CPack)

# Only the release archive has it; see tools/release.py.
if(NOT JITSCOPE_SANITIZE)
  add_executable(launcher launcher.c)
  target_include_directories(launcher PRIVATE ../src)
  target_link_options(launcher PRIVATE -static)
endif()
