# A page for each command. The program writes its synopsis, options and examples (src/cli/manual.c)
# around the description in NAME.scd.
find_program(SCDOC scdoc)
if(NOT SCDOC OR CMAKE_CROSSCOMPILING)
  message(STATUS "No manual pages: they need scdoc, and a jitscope that runs here")
  return()
endif()

file(GLOB descriptions CONFIGURE_DEPENDS *.scd)

# add_page(PAGE DESCRIPTION [COMMAND])
macro(add_page page description)
  set(text ${CMAKE_CURRENT_SOURCE_DIR}/${description})
  if(NOT text IN_LIST descriptions)
    set(text /dev/null)
  endif()
  add_custom_command(OUTPUT ${page} DEPENDS jitscope ${descriptions}
    COMMAND jitscope __manual ${ARGN} < ${text} > ${page}.scd
    COMMAND ${SCDOC} < ${page}.scd > ${page})
  list(APPEND pages ${CMAKE_CURRENT_BINARY_DIR}/${page})
endmacro()

add_page(jitscope.1 jitscope.scd)
file(GLOB_RECURSE commands CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cli/command_*.c)
list(TRANSFORM commands REPLACE ".*/command_(.*)\\.c$" "\\1")
foreach(command ${commands})
  add_page(jitscope-${command}.1 ${command}.scd ${command})
endforeach()

# The sanitizers' build is never installed, and a finding there should fail a test, not the build.
if(NOT JITSCOPE_SANITIZE)
  add_custom_target(manual ALL DEPENDS ${pages})
  install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
