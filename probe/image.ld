ENTRY(probe_header)
SECTIONS
{
    .text 0 : { *(.text.header) *(.text .text.*) *(.rodata .rodata.*) }
    .data : { *(.data .data.* .bss .bss.* .got .got.*) }
    /DISCARD/ : { *(.note.* .eh_frame .comment) }
}
ASSERT(SIZEOF(.data) == 0, "probe code is read-only, and nothing relocates it")
