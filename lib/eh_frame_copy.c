/* Checks a JIT's own .eh_frame and rewrites it in the plain form. */
#include <errno.h>

#include "base/binary/dwarf_numbers.h"
#include "eh_frame.h"
#include "machine.h"

struct copy {
    const struct jitscope_code_desc *desc;
    struct buffer *out;
    size_t fde_count;

    /* The CIE that was read last. */
    const uint8_t *cie;
    bool has_augmentation_data;
    uint8_t fde_encoding;
    uint8_t lsda_encoding;
    size_t cie_copy; /* its offset in `out` */
    size_t kept;     /* how much of `out` is needed if no FDE turns out to use it */
};

static uint8_t plain_encoding(uint8_t encoding)
{
    return encoding == DW_EH_PE_omit ? encoding : DW_EH_PE_absptr | (encoding & DW_EH_PE_indirect);
}

static void copy_augmentation_item(struct copy *copy, char letter, struct cursor *data)
{
    switch (letter) {
    case 'R':
        copy->fde_encoding = cursor_u8(data);
        buffer_put_byte(copy->out, DW_EH_PE_absptr);
        break;
    case 'L':
        copy->lsda_encoding = cursor_u8(data);
        buffer_put_byte(copy->out, plain_encoding(copy->lsda_encoding));
        break;
    case 'P': {
        uint8_t encoding = cursor_u8(data);
        buffer_put_byte(copy->out, plain_encoding(encoding));
        buffer_put_unsigned(copy->out, eh_frame_read_pointer(data, encoding), 8);
        break;
    }
    case 'S': /* a signal frame */
    case 'B': /* AArch64: signed with the B key */
    case 'G': /* AArch64: a tagged stack */
        break;
    default:
        cursor_fail(data);
    }
}

static bool copy_augmentation(struct copy *copy, const char *letters, struct cursor *body)
{
    copy->fde_encoding = DW_EH_PE_absptr;
    copy->lsda_encoding = DW_EH_PE_omit;
    copy->has_augmentation_data = *letters == 'z';
    if (!copy->has_augmentation_data)
        return *letters == '\0';
    if (strlen(letters) > sizeof "zPLRSBG") /* so that the data's size fits one byte */
        return false;

    struct cursor data = cursor_slice(body, cursor_uleb(body));
    size_t size_offset = copy->out->size;
    buffer_put_byte(copy->out, 0);
    while (*++letters)
        copy_augmentation_item(copy, *letters, &data);
    if (!copy->out->failed)
        copy->out->bytes[size_offset] = copy->out->size - size_offset - 1;
    return !data.failed && !(copy->fde_encoding & DW_EH_PE_indirect);
}

/* libgcc aborts on operations that it cannot run, and DW_CFA_set_loc would not survive a move. */
static bool is_program_sound(struct cursor program)
{
    for (size_t remembered = 0; cursor_left(&program);) {
        struct cfa_operation operation = cfa_read_operation(&program);
        uint8_t opcode = operation.opcode;
        if (operation.source >= machine.general_registers || opcode == DW_CFA_set_loc ||
            (opcode == DW_CFA_restore_state && remembered-- == 0) ||
            (opcode == DW_CFA_AARCH64_negate_ra_state && !machine.signs_return_addresses))
            return false;
        remembered += opcode == DW_CFA_remember_state;
    }
    return !program.failed;
}

static bool copy_program(struct copy *copy, struct cursor program, size_t record)
{
    buffer_put(copy->out, program.next, cursor_left(&program));
    eh_frame_end_record(copy->out, record);
    return is_program_sound(program);
}

static bool copy_cie(struct copy *copy, const uint8_t *cie)
{
    const uint8_t *end = (const uint8_t *)copy->desc->eh_frame + copy->desc->eh_frame_size;
    struct cursor rest = cursor_over(cie, end - cie);
    struct cursor body = cursor_slice(&rest, cursor_u32(&rest));
    uint32_t id = cursor_u32(&body);
    const uint8_t *fixed_part = body.next;
    uint8_t version = cursor_u8(&body);
    const char *augmentation = cursor_string(&body);
    uint64_t code_alignment = cursor_uleb(&body);
    cursor_sleb(&body);
    uint64_t return_address = version == 1 ? cursor_u8(&body) : cursor_uleb(&body);
    if (body.failed || id != 0 || (version != 1 && version != 3) || code_alignment == 0 ||
        (return_address != machine.return_address && return_address >= machine.general_registers))
        return false;

    copy->out->size = copy->kept;
    copy->cie = cie;
    copy->cie_copy = eh_frame_begin_cie(copy->out);
    buffer_put(copy->out, fixed_part, body.next - fixed_part);
    return copy_augmentation(copy, augmentation, &body) && copy_program(copy, body, copy->cie_copy);
}

static bool copy_fde(struct copy *copy, struct cursor body)
{
    uint64_t start = eh_frame_read_pointer(&body, copy->fde_encoding);
    uint64_t size = eh_read_number(&body, copy->fde_encoding);
    uint64_t offset = start - (uintptr_t)copy->desc->code;
    if (body.failed || offset >= copy->desc->code_size || size == 0)
        return !body.failed;

    uint64_t room = copy->desc->code_size - offset;
    size_t record = eh_frame_begin_fde(copy->out, copy->cie_copy, start, size < room ? size : room);
    if (copy->has_augmentation_data) {
        struct cursor data = cursor_slice(&body, cursor_uleb(&body));
        bool has_lsda = copy->lsda_encoding != DW_EH_PE_omit;
        buffer_put_byte(copy->out, has_lsda ? 8 : 0);
        if (has_lsda)
            buffer_put_unsigned(copy->out, eh_frame_read_pointer(&data, copy->lsda_encoding), 8);
        if (data.failed)
            return false;
    }
    bool sound = copy_program(copy, body, record);
    copy->kept = copy->out->size;
    copy->fde_count++;
    return sound;
}

static bool copy_record(struct copy *copy, struct cursor body)
{
    size_t position = body.next - (const uint8_t *)copy->desc->eh_frame;
    uint32_t cie_distance = cursor_u32(&body);
    if (body.failed || cie_distance > position)
        return false;
    if (cie_distance == 0)
        return true;
    const uint8_t *cie = (const uint8_t *)copy->desc->eh_frame + position - cie_distance;
    return (cie == copy->cie || copy_cie(copy, cie)) && copy_fde(copy, body);
}

int eh_frame_copy(struct buffer *out, const struct jitscope_code_desc *desc)
{
    struct copy copy = {.desc = desc, .out = out, .kept = out->size};
    struct cursor section = cursor_over(desc->eh_frame, desc->eh_frame_size);
    while (cursor_left(&section)) {
        uint32_t length = cursor_u32(&section);
        if (length == 0 && !section.failed)
            break;
        if (!copy_record(&copy, cursor_slice(&section, length)))
            return -EBADMSG;
    }
    out->size = copy.kept;
    buffer_put_unsigned(out, 0, 4);
    return copy.fde_count ? 0 : -EBADMSG;
}
