/* What the code generators of all processors use. */
#include <err.h>
#include <string.h>

#include "calc.h"

void emit(struct assembly *out, const void *bytes, size_t size)
{
    if (out->size + size > SLOT_SIZE)
        errx(1, "a function needs more than %d bytes of code; split it", SLOT_SIZE);
    memcpy(out->code + out->size, bytes, size);
    out->size += size;
}

void emit_u32(struct assembly *out, uint32_t value)
{
    emit(out, &value, sizeof value);
}

void note_step(struct assembly *out, enum jitscope_step_kind kind, int reg, int32_t value)
{
    out->steps[out->step_count++] = (struct jitscope_frame_step){out->size, kind, reg, value};
}
