# Sources that the build makes from the tree.

# jitscope_list(NAME FOLDER PREFIX) writes generated/NAME.inc, which has one ENTRY(word) for each
# file PREFIXword.c under FOLDER. Adding a command, a format or a runtime is thus adding a file.
function(jitscope_list name folder prefix)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/${prefix}*.c)
  set(words)
  foreach(file ${files})
    get_filename_component(word ${file} NAME_WE)
    string(REGEX REPLACE "^${prefix}" "" word ${word})
    list(APPEND words "ENTRY(${word})\n")
  endforeach()
  list(SORT words)
  string(JOIN "" text ${words})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}.inc CONTENT "${text}" NEWLINE_STYLE UNIX)
endfunction()

# jitscope_embed(TARGET SYMBOL FILE...) links the files, joined, into TARGET as
# `const char SYMBOL[]`, with a NUL after them, and `const size_t SYMBOL_size`.
function(jitscope_embed target symbol)
  set(source ${PROJECT_BINARY_DIR}/generated/${symbol}.S)
  set(text ".section .rodata\n.balign 16\n.globl ${symbol}, ${symbol}_size\n${symbol}:\n")
  foreach(file ${ARGN})
    string(APPEND text ".incbin \"${file}\"\n")
  endforeach()
  string(APPEND text "1: .byte 0\n.balign 8\n${symbol}_size: .quad 1b - ${symbol}\n"
                     ".section .note.GNU-stack,\"\",%progbits\n")
  file(CONFIGURE OUTPUT ${source} CONTENT "${text}" NEWLINE_STYLE UNIX)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}")
  target_sources(${target} PRIVATE ${source})
endfunction()
