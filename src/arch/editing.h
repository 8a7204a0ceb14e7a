/* What editing code by hand needs to know of a processor, and of GNU as for it. */
#pragma once

#include "arch/arch.h"
#include "arch/instruction.h"

/* The bits of an instruction or of data that an ELF relocation fills with part of an address. */
struct link_field {
    uint32_t type;
    uint8_t size;     /* of the little-endian word that holds it */
    uint8_t position; /* of its lowest bit there */
    uint8_t width;
    uint8_t shift; /* how many low bits of the number it leaves out */
    enum link_base {
        LINK_ABSOLUTE,
        LINK_FROM_PLACE,
        LINK_FROM_PAGE, /* both ends are first rounded down to 1 << shift */
    } base;
    enum link_range {
        LINK_PARTIAL, /* other fields have the higher bits */
        LINK_SIGNED,
        LINK_UNSIGNED,
    } range;
    uint8_t low_position, low_width; /* if its lowest bits lie apart; `width` includes them */
};

/* What an instruction does to the registers that matter to a frame. */
struct register_effect {
    uint32_t written; /* by DWARF numbers; what a call or return does to the stack is left out */
    bool has_constant_growth;
    int32_t stack_growth;
    bool sets_frame_pointer; /* from the stack pointer */
    bool saves_return_address;
};

/* An address that one instruction has begun to build in a register, for the next to finish. */
struct partial_address {
    const char *name;
    bool is_page;
};

struct spelling {
    const struct instruction *instruction;
    const uint8_t *bytes;
    const char *names[INSTRUCTION_MAX_OPERANDS]; /* as for `format` */
    struct partial_address *partial;             /* one for each register, kept from call to call */
};

struct arch_editing {
    const char *assembler; /* the name of GNU as for it, on any host */
    const char *const *assembler_options;
    const char *preamble;     /* directives that start a file */
    const char *const *hints; /* prefixes that choose among an instruction's encodings */

    /* Appends text that is meant for GNU as. */
    void (*spell)(const struct spelling *spelling, GString *text);
    /* The same as numbers, for when no text gives these bytes. It starts with .byte or .inst. */
    void (*spell_raw)(const struct spelling *spelling, GString *text);

    const struct link_field *fields; /* ends with a zeroed one */
    struct register_effect (*effect)(const uint8_t *bytes, size_t size);
    const char *(*register_name)(unsigned number);

    uint8_t self_jump[4], self_jump_size; /* an instruction that jumps to itself */

    /* For running arch/stub.h: places among the words of NT_PRSTATUS. */
    uint8_t call_number_word, result_word, argument_words[6], stack_word, slot_word;
    int broken_call_word; /* of the call that the kernel would restart; -1 if it has none */
    int clobbered_regset; /* registers that a system call need not keep; or 0 */
    /*
     * Makes the frame from which the stub restores a stopped thread, and lowers the stack pointer
     * in `words` to where that belongs. False if the thread's state does not fit in one.
     */
    bool (*save_state)(pid_t tid, uint64_t *words, uint64_t mask, GByteArray *frame);
};

bool x86_64_save_state(pid_t tid, uint64_t *words, uint64_t mask, GByteArray *frame);
bool aarch64_save_state(pid_t tid, uint64_t *words, uint64_t mask, GByteArray *frame);

extern const struct arch_editing x86_64_editing, aarch64_editing;

/* NULL if code for that processor cannot be edited. */
const struct arch_editing *arch_editing(const struct arch *arch);

/* NULL for a relocation that an edit has no use for. */
const struct link_field *link_field_of(const struct arch_editing *editing, uint32_t type);

/* `word` is the field's bytes, and `place` their address. False if the value does not fit. */
bool link_field_write(const struct link_field *field, uint8_t *word, uint64_t place,
                      uint64_t value);
/* Returns the value, and in `known` which of its bits this field decides. */
uint64_t link_field_read(const struct link_field *field, const uint8_t *word, uint64_t place,
                         uint64_t *known);
/* Sets the field's bits in a mask that lies over its bytes. */
void link_field_cover(const struct link_field *field, uint8_t *mask);
