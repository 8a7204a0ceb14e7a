# They build in the checkout, and by themselves where they are installed.
cmake_minimum_required(VERSION 3.18)
project(jitscope_examples LANGUAGES C)
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  find_package(jitscope REQUIRED HINTS ${PROJECT_SOURCE_DIR}/../../../..)
  add_compile_definitions(_GNU_SOURCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(smallest smallest.c)
target_link_libraries(smallest PRIVATE jitscope::jitscope)

add_executable(calc calc/main.c calc/compiler.c calc/assembly.c calc/${CMAKE_SYSTEM_PROCESSOR}.c)
target_link_libraries(calc PRIVATE jitscope::jitscope ${CMAKE_DL_LIBS})

add_library(calc_plugin MODULE calc/plugin.c)
target_include_directories(calc_plugin PRIVATE
  $<TARGET_PROPERTY:jitscope::jitscope,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(calc_plugin PROPERTIES PREFIX "")

# LLVM changes its C API between releases. The client is written for 14.
find_program(LLVM_CONFIG llvm-config-14)
if(LLVM_CONFIG AND NOT CMAKE_CROSSCOMPILING)
  foreach(question includedir libfiles)
    execute_process(COMMAND ${LLVM_CONFIG} --${question}
      OUTPUT_VARIABLE llvm_${question} OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
  if(EXISTS ${llvm_includedir}/llvm-c/LLJIT.h)
    add_executable(llvm_client llvm_client.c)
    target_include_directories(llvm_client SYSTEM PRIVATE ${llvm_includedir})
    target_link_libraries(llvm_client PRIVATE jitscope::jitscope ${llvm_libfiles} ${CMAKE_DL_LIBS})
  endif()
endif()
