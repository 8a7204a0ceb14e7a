# libjitscope, shared and static. It needs libc alone.
include(CMakePackageConfigHelpers)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(APPEND sources ../src/base/binary/call_frame.c ../src/base/binary/cursor.c)

add_library(libjitscope SHARED ${sources})
add_library(jitscope::jitscope ALIAS libjitscope)
add_library(libjitscope_objects OBJECT ${sources})
target_compile_definitions(libjitscope_objects PRIVATE JITSCOPE_STATIC_LIBRARY)
foreach(target libjitscope libjitscope_objects)
  target_include_directories(${target} PRIVATE ../include ../src)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
endforeach()

# It is never unloaded, because libgcc may be bound to it. It binds its own symbols, so that its
# list for gdb is not another JIT's, and binds at once, so that a signal handler never has to.
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libjitscope.map)
target_link_options(libjitscope PRIVATE
  LINKER:--version-script=${version_script},-Bsymbolic,-z,nodelete,-z,now)
target_link_libraries(libjitscope PRIVATE -pthread ${CMAKE_DL_LIBS})
set_target_properties(libjitscope PROPERTIES
  VERSION 1.1.0 SOVERSION 1 EXPORT_NAME jitscope LINK_DEPENDS ${version_script})

# The archive holds one object, so its internal names are local and cannot clash with a program's.
add_custom_command(OUTPUT jitscope.o
  COMMAND ${CMAKE_LINKER} -r -o jitscope.o $<TARGET_OBJECTS:libjitscope_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden jitscope.o
  DEPENDS libjitscope_objects $<TARGET_OBJECTS:libjitscope_objects> COMMAND_EXPAND_LISTS)
add_library(libjitscope_static STATIC jitscope.o)
target_link_libraries(libjitscope_static INTERFACE -pthread ${CMAKE_DL_LIBS})
set_target_properties(libjitscope_static PROPERTIES LINKER_LANGUAGE C EXPORT_NAME jitscope_static)

foreach(target libjitscope libjitscope_static)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME jitscope
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

# The package files find the library from their own place, so any --prefix works.
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH libdir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(jitscope.pc.in jitscope.pc @ONLY)
write_basic_package_version_file(jitscope-config-version.cmake COMPATIBILITY AnyNewerVersion)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/jitscope)
install(TARGETS libjitscope libjitscope_static EXPORT jitscope
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT jitscope NAMESPACE jitscope:: FILE jitscope-config.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jitscope-config-version.cmake DESTINATION ${package_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jitscope.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY ../include/jitscope TYPE INCLUDE)

find_program(SCDOC scdoc)
if(SCDOC)
  add_custom_command(OUTPUT libjitscope.3 DEPENDS libjitscope.3.scd
    COMMAND ${SCDOC} < ${CMAKE_CURRENT_SOURCE_DIR}/libjitscope.3.scd > libjitscope.3)
  add_custom_target(libjitscope_manual ALL DEPENDS libjitscope.3)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libjitscope.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
endif()
