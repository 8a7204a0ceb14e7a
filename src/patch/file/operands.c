#include "patch/file/operands.h"

#include <inttypes.h>

#include "base/containers/search.h"

/* Between these lie the addresses that differ from run to run. Libraries lie above the second. */
#define LOWEST_WIDE_ADDRESS (UINT64_C(1) << 32)
#define LOWEST_LIBRARY (UINT64_C(1) << 46)
#define ADDRESS_LIMIT (UINT64_C(1) << 48)

enum {
    LONGEST_NAME = 72
};

void operand_names_init(struct operand_names *names)
{
    names->symbols = g_array_new(false, false, sizeof(struct operand_symbol));
    names->is_labelled = g_new0(bool, names->disasm->items->len);
    names->by_value = g_hash_table_new(NULL, NULL);
    names->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    names->strings = g_string_chunk_new(1 << 12);
    for (size_t i = 0; i < names->pins->list->len; i++)
        if (pins_get(names->pins, i)->kind == PIN_ENTRY)
            operand_place(names, names->pins->address + pins_get(names->pins, i)->offset);
}

void operand_names_clear(struct operand_names *names)
{
    g_array_unref(names->symbols);
    g_free(names->is_labelled);
    g_hash_table_unref(names->by_value);
    g_hash_table_unref(names->by_name);
    g_string_chunk_free(names->strings);
}

const struct listing_line *operand_line_at(const struct listing *listing, uint32_t offset)
{
    size_t count = SEARCH_COUNT(listing->lines->len, i, listing_line(listing, i)->offset <= offset);
    return listing_line(listing, MAX(count, 1) - 1);
}

const char *operand_place(struct operand_names *names, uint64_t address)
{
    uint32_t index = disasm_item_at(names->disasm, address);
    uint32_t offset = disasm_item(names->disasm, index)->offset;
    uint32_t distance = address - names->disasm->address - offset;
    names->is_labelled[index] = true;
    g_autofree char *text =
        distance ? g_strdup_printf(".L%x+0x%x", offset, distance) : g_strdup_printf(".L%x", offset);
    return g_string_chunk_insert_const(names->strings, text);
}

/* What the process called the address, or NULL. */
static char *known_name(const struct operand_names *names, uint64_t address)
{
    const struct profile *profile = names->listing->profile;
    const GArray *references = profile_code(profile, names->listing->code)->references;
    for (size_t i = 0; references && i < references->len; i++)
        if (g_array_index(references, struct profile_reference, i).address == address)
            return g_strdup(g_array_index(references, struct profile_reference, i).name);
    uint32_t id = listing_index_code_at(names->index, names->listing->code, address);
    return id ? g_strdup(profile_function(profile, profile_code(profile, id)->function)->name)
              : NULL;
}

/* In Intel syntax, registers and operators are words like any other. */
static bool may_be_keyword(const char *name)
{
    return g_regex_match_simple(
        "^([a-z]{1,3}|[a-z]{1,3}\\d+[a-z]?|\\w*word|t?byte|offset|flat|short|"
        "near|mask)$",
        name, G_REGEX_CASELESS, 0);
}

static GString *make_identifier(const char *words, const char *fallback)
{
    GString *name = g_string_new(NULL);
    for (const char *c = words; *c && name->len < LONGEST_NAME; c++) {
        if (g_ascii_isalnum(*c) || *c == '_' || (name->len && (*c == '.' || *c == '$')))
            g_string_append_c(name, *c);
        else if (name->len && name->str[name->len - 1] != '_')
            g_string_append_c(name, '_');
    }
    while (name->len && name->str[name->len - 1] == '_')
        g_string_truncate(name, name->len - 1);
    if (name->len == 0 || g_ascii_isdigit(*name->str))
        g_string_assign(name, fallback);
    return may_be_keyword(name->str) ? g_string_append_c(name, '_') : name;
}

static const char *add_symbol(struct operand_names *names, const char *words,
                              const struct instruction_operand *operand)
{
    g_autoptr(GString) name = make_identifier(words, operand->kind == OPERAND_TARGET ? "code"
                                                     : operand->is_relative          ? "constant"
                                                                                     : "address");
    size_t length = name->len;
    for (unsigned number = 2; g_hash_table_contains(names->by_name, name->str); number++)
        g_string_append_printf(g_string_truncate(name, length), "_%u", number);
    struct operand_symbol symbol = {g_string_chunk_insert(names->strings, name->str),
                                    operand->value};
    g_array_append_val(names->symbols, symbol);
    g_hash_table_insert(names->by_value, (void *)symbol.value, (void *)symbol.name);
    g_hash_table_insert(names->by_name, (void *)symbol.name, (void *)symbol.value);
    return symbol.name;
}

uint64_t operand_symbol_value(const struct operand_names *names, const char *name)
{
    return (uint64_t)g_hash_table_lookup(names->by_name, name);
}

static bool is_pinned_as_varying(const struct operand_names *names, const struct disasm_item *item,
                                 const struct instruction_operand *operand)
{
    const struct pins *pins = names->pins;
    const struct instruction_operand *constant =
        instruction_operand(&item->instruction, OPERAND_IMMEDIATE);
    bool is_likeliest = operand == constant || operand->kind == OPERAND_MEMORY;
    for (size_t i = SEARCH_COUNT(pins->list->len, j, pins_get(pins, j)->offset < item->offset);
         i < pins->list->len && pins_get(pins, i)->offset < item->offset + item->size; i++) {
        const struct pin *pin = pins_get(pins, i);
        bool is_meant = pin->offset == item->offset ? is_likeliest
                                                    : pin->offset == item->offset + operand->offset;
        if (is_meant && (pin->kind == PIN_SYMBOL ||
                         (pin->kind == PIN_CHANGING && disasm_may_be_address(operand))))
            return true;
    }
    return false;
}

/* One run of ones, or one digit among zeros. */
static bool is_mask(uint64_t value)
{
    unsigned digits = 0;
    for (uint64_t rest = value; rest; rest >>= 4)
        digits |= 1U << (rest & 0xf);
    return ((value + (value & -value)) & value) == 0 || __builtin_popcount(digits >> 1) == 1;
}

static bool looks_like_address(const struct operand_names *names, uint64_t value)
{
    uint8_t byte;
    if (value < LOWEST_WIDE_ADDRESS || value >= ADDRESS_LIMIT)
        return false;
    if (names->target && target_read(names->target, value, &byte, 1))
        return value & (value + 1);
    return !is_mask(value) && (!names->target || value >= LOWEST_LIBRARY);
}

const char *operand_name(struct operand_names *names, const struct disasm_item *item,
                         const struct instruction_operand *operand)
{
    if (operand->value - names->disasm->address < names->disasm->size &&
        (operand->is_relative || operand->value >= LOWEST_WIDE_ADDRESS))
        return operand_place(names, operand->value);
    const char *remark = operand_line_at(names->listing, item->offset)->comment;
    /* A recording has no pins, but a runtime remarks on no constant that is only a number. */
    bool is_remarked = !names->target && operand->kind == OPERAND_IMMEDIATE && *remark &&
                       disasm_may_be_address(operand);
    if (!operand->is_relative &&
        (operand->size < sizeof(uint32_t) || item->instruction.flags & INSTRUCTION_NOP ||
         !(is_remarked || is_pinned_as_varying(names, item, operand) ||
           looks_like_address(names, operand->value))))
        return NULL;
    const char *name = g_hash_table_lookup(names->by_value, (void *)operand->value);
    g_autofree char *known = name ? NULL : known_name(names, operand->value);
    return name ?: add_symbol(names, known ?: remark, operand);
}
