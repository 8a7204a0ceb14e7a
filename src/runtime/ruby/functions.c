#include "runtime/ruby/functions.h"

#include "base/binary/bytes.h"

enum {
    TYPE_MASK = 0x1f,
    TYPE_STRING = 5,
    TYPE_ARRAY = 7,
    STRING_IS_APART = 1 << 13, /* its bytes are not in the object */
    ARRAY_IS_WHOLE = 1 << 13,  /* its items are */
    SHORT_LENGTH_SHIFT = 14,
    HEADER_SIZE = 16,
    OBJECT_SIZE = 40,

    LINE_ENTRY_SIZE = 12,
    LINES_COUNT = 16, /* from `body_lines` */
    LINES_INDEX = 24,
};

/* The index has a bit for each word of bytecode that starts an entry, but for the first few. */
enum {
    RANKED_WORDS = 54, /* these have the count of entries so far, nine to a word */
    RANK_BITS = 7,
    RANKS_IN_WORD = 9,
    RANKS_SIZE = 48,
    BLOCK_WORDS = 512,
    BLOCK_SIZE = 80,
    BLOCK_BITS = 16, /* where they start in a block */
};

static char *read_string(const struct interpreter *ruby, uint64_t address)
{
    uint8_t bytes[OBJECT_SIZE];
    struct cursor object =
        cursor_over(bytes, target_read_some(&ruby->target, address, bytes, sizeof bytes));
    uint64_t flags = object_word(object, 0), length = object_word(object, HEADER_SIZE);
    uint64_t after_length = HEADER_SIZE + sizeof length;
    if ((flags & TYPE_MASK) != TYPE_STRING)
        return NULL;
    if (flags & STRING_IS_APART)
        return object_read_text(&ruby->target, object_word(object, after_length), length);
    if (ruby_layout_of(ruby)->strings == RUBY_LENGTH_IN_FLAGS)
        return object_read_text(&ruby->target, address + HEADER_SIZE,
                                flags >> SHORT_LENGTH_SHIFT & 31);
    return object_read_text(&ruby->target, address + after_length, length);
}

/* It is a string, or an array of the path as it was given and the absolute one, which may be nil.
 */
static char *read_path(const struct interpreter *ruby, uint64_t path)
{
    const struct target *target = &ruby->target;
    uint64_t flags = object_read_word(target, path);
    if ((flags & TYPE_MASK) != TYPE_ARRAY)
        return read_string(ruby, path);
    uint64_t items = flags & ARRAY_IS_WHOLE ? path + HEADER_SIZE
                                            : object_read_word(target, path + 2 * HEADER_SIZE);
    return read_string(ruby, object_read_word(target, items + sizeof items))
               ?: read_string(ruby, object_read_word(target, items));
}

/* How many entries start at or before the word, given how many start before it. */
static uint32_t rank_of(struct cursor index, uint32_t word, uint32_t before)
{
    if (word < RANKED_WORDS)
        return object_word(index, word / RANKS_IN_WORD * sizeof(uint64_t)) >>
                   word % RANKS_IN_WORD * RANK_BITS &
               ((1 << RANK_BITS) - 1);
    word -= RANKED_WORDS;
    int32_t byte =
        RANKS_SIZE + word / BLOCK_WORDS * BLOCK_SIZE + BLOCK_BITS + word % BLOCK_WORDS / 8;
    return before + (object_field(index, byte, 1) >> word % 8 & 1);
}

static void read_lines(const struct interpreter *ruby, struct cursor body, struct code *code)
{
    int32_t start = ruby_layout_of(ruby)->body_lines;
    uint64_t count = object_field(body, start + LINES_COUNT, sizeof(uint32_t));
    uint64_t index_size =
        code->size <= RANKED_WORDS
            ? (code->size + RANKS_IN_WORD - 1) / RANKS_IN_WORD * sizeof(uint64_t)
            : RANKS_SIZE + (code->size - RANKED_WORDS + BLOCK_WORDS - 1) / BLOCK_WORDS * BLOCK_SIZE;
    g_autoptr(GBytes) entries =
        object_read_bytes(&ruby->target, object_word(body, start), count * LINE_ENTRY_SIZE);
    g_autoptr(GBytes) index =
        object_read_bytes(&ruby->target, object_word(body, start + LINES_INDEX), index_size);
    for (uint32_t word = 0, rank = 0; entries && index && word < code->size; word++) {
        rank = CLAMP(rank_of(cursor_of(index), word, rank), 1, count);
        script_function_mark_line(
            code, word,
            object_field(cursor_of(entries), (rank - 1) * LINE_ENTRY_SIZE, sizeof(uint32_t)));
    }
}

static struct code *read_function(const struct interpreter *ruby, struct cursor body)
{
    g_autofree char *label = read_string(ruby, object_word(body, RUBY_BODY_LABEL));
    g_autofree char *path = read_path(ruby, object_word(body, RUBY_BODY_PATH));
    if (!label || !path)
        return NULL;
    uint32_t line =
        object_field(body, RUBY_BODY_LINE, sizeof line) >> ruby_layout_of(ruby)->has_tagged_line;
    struct code *code = script_function_create(
        RUBY_MODULE, label, path, line, object_field(body, RUBY_BODY_LENGTH, sizeof(uint32_t)));
    read_lines(ruby, body, code);
    return code;
}

uint32_t ruby_function_identify(struct interpreter *ruby, uint64_t address, struct cursor body)
{
    uint32_t hash =
        id_table_hash(object_word(body, RUBY_BODY_LABEL), object_word(body, RUBY_BODY_PATH));
    hash = id_table_hash(object_word(body, RUBY_BODY_BYTECODE) ^ hash, object_word(body, 0));
    hash = id_table_hash(hash, object_word(body, RUBY_BODY_LINE));
    return script_functions_find(ruby->functions, address, hash)
               ?: script_functions_add(ruby->functions, address, hash, read_function(ruby, body));
}
