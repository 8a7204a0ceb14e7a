#include "import/pprof/protobuf.h"

enum {
    WIRE_NUMBER = 0,
    WIRE_64_BITS = 1,
    WIRE_COUNTED = 2,
    WIRE_32_BITS = 5,
};

bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
    if (!cursor_left(message))
        return false;
    uint64_t key = cursor_uleb(message), wire = key & 7;
    *field = (struct protobuf_field){key >> 3, wire == WIRE_COUNTED, .bytes = cursor_over(NULL, 0)};
    if (wire == WIRE_COUNTED)
        field->bytes = cursor_slice(message, cursor_uleb(message));
    else if (wire == WIRE_NUMBER)
        field->number = cursor_uleb(message);
    else if (wire == WIRE_64_BITS || wire == WIRE_32_BITS)
        field->number = cursor_unsigned(message, wire == WIRE_64_BITS ? 8 : 4);
    else
        cursor_fail(message);
    return !message->failed;
}

void protobuf_read_numbers(struct cursor message, uint64_t *numbers, size_t count)
{
    memset(numbers, 0, count * sizeof *numbers);
    for (struct protobuf_field field; protobuf_next(&message, &field);)
        if (field.tag < count && !field.is_counted)
            numbers[field.tag] = field.number;
}

void protobuf_append_numbers(struct protobuf_field field, GArray *numbers)
{
    if (!field.is_counted)
        g_array_append_val(numbers, field.number);
    while (cursor_left(&field.bytes))
        g_array_append_val(numbers, (uint64_t){cursor_uleb(&field.bytes)});
}
