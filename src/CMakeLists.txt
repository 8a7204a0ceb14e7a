find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0>=2.66 libdw libelf libzstd zlib jansson)
find_library(DEFLATE deflate REQUIRED)
find_library(ZYDIS Zydis REQUIRED)
find_path(ZYDIS_HEADERS Zydis/Zydis.h REQUIRED)
find_library(IBERTY iberty REQUIRED)

# Everything but the command line, so that unit tests and benchmarks can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
list(REMOVE_ITEM sources ${cli_sources})
add_library(jitscope_core STATIC ${sources})
target_include_directories(jitscope_core PUBLIC . ../include ${PROJECT_BINARY_DIR}/generated)
target_include_directories(jitscope_core SYSTEM PUBLIC ${ZYDIS_HEADERS})
target_compile_definitions(jitscope_core PUBLIC JITSCOPE_VERSION="${PROJECT_VERSION}"
  GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_66)
target_compile_options(jitscope_core PUBLIC
  "$<$<COMPILE_LANGUAGE:C>:-include${CMAKE_CURRENT_SOURCE_DIR}/base/portability/prelude.h>")
target_link_libraries(jitscope_core PUBLIC
  PkgConfig::LIBRARIES ${DEFLATE} ${ZYDIS} ${IBERTY} Threads::Threads ${CMAKE_DL_LIBS} m)

jitscope_list(commands cli command_)
jitscope_list(export_formats export format_)
jitscope_list(import_readers import reader_)
jitscope_list(runtime_adapters runtime adapter_)
jitscope_list(activity_rules runtime activities_)

# A folder that embeds files or needs a library of its own says so in a .cmake file.
file(GLOB_RECURSE additions CONFIGURE_DEPENDS *.cmake)
foreach(addition ${additions})
  include(${addition})
endforeach()

add_executable(jitscope ${cli_sources})
pkg_check_modules(CURSES REQUIRED IMPORTED_TARGET ncursesw)
target_link_libraries(jitscope PRIVATE jitscope_core PkgConfig::CURSES)
# This adds only folders that the loader would not search.
set_target_properties(jitscope PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS jitscope)
