# The code that instrumented binaries carry: a flat image that needs no library and no relocation.
add_executable(probe_image entry_${CMAKE_SYSTEM_PROCESSOR}.S lanes.c memory.c results.c
  sharing.c)
target_include_directories(probe_image PRIVATE ../src)
set_target_properties(probe_image PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/image.ld
  LINK_OPTIONS "-nostdlib;-static;-fno-sanitize=all;-Wl,--build-id=none,-T,${CMAKE_CURRENT_SOURCE_DIR}/image.ld")
target_compile_options(probe_image PRIVATE
  -Os -fPIE -ffreestanding -fvisibility=hidden -fno-sanitize=all -fno-stack-protector
  -fno-asynchronous-unwind-tables -mgeneral-regs-only
  $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>:-mno-outline-atomics>)

add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/generated/probe.bin DEPENDS probe_image
  COMMAND ${CMAKE_OBJCOPY} -O binary $<TARGET_FILE:probe_image>
          ${PROJECT_BINARY_DIR}/generated/probe.bin)
add_custom_target(probe DEPENDS ${PROJECT_BINARY_DIR}/generated/probe.bin)
