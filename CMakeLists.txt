cmake_minimum_required(VERSION 3.18)
project(jitscope VERSION 0.1.0 LANGUAGES C ASM)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(JITSCOPE_WERROR "Treat warnings as errors" OFF)
option(JITSCOPE_TESTS "Build the unit tests" OFF)
set(JITSCOPE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_C_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
endif()

include(GNUInstallDirs)
include(cmake/Generate.cmake)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wformat=2;-Wstrict-prototypes;-Wmissing-prototypes>"
  "$<$<BOOL:${JITSCOPE_WERROR}>:-Werror>")
# GCC 10 takes every designated initialiser that leaves a field out for a mistake.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 11)
  add_compile_options(-Wno-missing-field-initializers)
endif()
if(JITSCOPE_SANITIZE)
  add_compile_options(-fsanitize=${JITSCOPE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${JITSCOPE_SANITIZE})
endif()

# Each top-level folder with a CMakeLists.txt is a part of the build.
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} */CMakeLists.txt)
foreach(part ${parts})
  get_filename_component(folder ${part} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
