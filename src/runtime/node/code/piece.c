#include "runtime/node/code/piece.h"

#include "runtime/node/script/functions.h"

enum {
    KIND_MASK = 15,
    STREAM_CODE = 8,
    WRAPPER_CONTENT = 8,
    CODE_DATA_CONTAINER = 32, /* before V8 11 */
    LARGEST_CODE = 4 << 20,
    BLOCK = 4096,
    MOST_EMPTY_PAGES = 64, /* in a row; V8 fills its range for code from the start */
};

static uint64_t find_page(const struct v8_heap *heap, uint64_t address)
{
    const struct mapping *mapping = address_space_mapping(&heap->v8->process->space, address);
    uint64_t page = address - address % V8_PAGE_SIZE;
    for (; address - page < LARGEST_CODE; page -= V8_PAGE_SIZE) {
        if (v8_heap_of_page(heap->v8, page) == heap->address)
            return page;
        if (!mapping || page <= mapping->start)
            break;
    }
    return 0;
}

bool v8_heap_holds_code(const struct v8_heap *heap, uint64_t address)
{
    return find_page(heap, address) != 0;
}

bool v8_piece_read_bytecode(struct v8_piece *piece, const struct v8_heap *heap, uint64_t bytecode)
{
    const struct v8 *v8 = heap->v8;
    *piece = (struct v8_piece){V8_PIECE_BYTECODE, bytecode, v8_length(v8, bytecode), bytecode,
                               .bytecode = bytecode};
    return v8_heap_of_page(v8, bytecode) == heap->address && piece->size > 0 &&
           v8_is(v8, bytecode, v8->layout->types.bytecode);
}

uint64_t v8_piece_deopt_field(const struct v8 *v8, const struct v8_piece *piece, int32_t index)
{
    return v8_element(v8, v8_field(v8, piece->object, v8->layout->release.code.data), index);
}

static bool read_kind(const struct v8 *v8, struct v8_piece *piece)
{
    const struct v8_layout *layout = v8->layout;
    int32_t kind = v8_field32(v8, piece->object, layout->release.code.flags) & KIND_MASK;
    int32_t tier = kind - layout->interpreted_kind;
    if (tier > 0)
        piece->kind = V8_PIECE_BYTECODE + tier;
    else if (kind == layout->release.regexp_kind)
        piece->kind = V8_PIECE_REGEXP;
    else if (kind == layout->release.regexp_kind - 1)
        piece->kind = V8_PIECE_TRAMPOLINE;
    return tier != 0 && piece->kind <= V8_PIECE_TURBOFAN;
}

/* Code without a function is known by its instructions. */
static uint64_t hash_instructions(const struct v8 *v8, const struct v8_piece *piece)
{
    g_autoptr(GBytes) bytes = v8_copy(v8, piece->start, MIN(piece->size, BLOCK));
    return bytes ? g_bytes_hash(bytes) : 0;
}

static void read_origin(const struct v8 *v8, struct v8_piece *piece)
{
    const struct v8_layout *layout = v8->layout;
    if (piece->kind == V8_PIECE_BASELINE) {
        piece->bytecode = v8_bytecode_of(v8, piece->object);
    } else if (piece->kind > V8_PIECE_BASELINE) {
        piece->serial = v8_piece_deopt_field(v8, piece, layout->deopt.id);
        piece->shared = v8_piece_deopt_field(v8, piece, layout->deopt.shared);
        if (v8_is(v8, piece->shared, layout->types.shared_wrapper))
            piece->shared = v8_field(v8, piece->shared, WRAPPER_CONTENT);
    } else if (piece->kind == V8_PIECE_REGEXP) {
        piece->serial = hash_instructions(v8, piece);
    }
}

/* `holder` starts with the right map, but so may a constant in the midst of other code. */
static bool read_holder(struct v8_piece *piece, const struct v8 *v8, uint64_t holder)
{
    const struct v8_layout *layout = v8->layout;
    const struct v8_code_fields *fields = &layout->release.code;
    *piece =
        (struct v8_piece){.start = holder - 1 + layout->instructions_start,
                          .object = fields->stream ? v8_field(v8, holder, STREAM_CODE) : holder};
    bool is_real = fields->stream ? v8_is(v8, piece->object, layout->types.code) &&
                                        v8_field(v8, piece->object, fields->stream) == holder &&
                                        v8_field(v8, piece->object, fields->entry) == piece->start
                                  : piece->start % 32 == 0 &&
                                        v8_type(v8, v8_field(v8, holder, CODE_DATA_CONTAINER)) > 0;
    piece->size = is_real ? v8_field32(v8, piece->object, fields->size) : 0;
    if (piece->size == 0 || piece->size > LARGEST_CODE || !read_kind(v8, piece))
        return false;
    read_origin(v8, piece);
    return true;
}

/* Dead code keeps its header, but none that lay where live code now is. */
bool v8_piece_read_around(struct v8_piece *piece, const struct v8_heap *heap, uint64_t address)
{
    uint64_t page = find_page(heap, address), words[BLOCK / V8_WORD];
    for (uint64_t block = address - address % BLOCK; page && block >= page; block -= BLOCK) {
        if (remote_memory_read(heap->v8->process->memory, block, words, BLOCK) != BLOCK)
            return false;
        for (size_t i = MIN(address - block, BLOCK) / V8_WORD; i-- > 0;)
            if (words[i] == heap->code_map && read_holder(piece, heap->v8, block + i * V8_WORD + 1))
                return address - piece->start < piece->size;
    }
    return false;
}

/* A free block starts with another of V8's own maps, and its size. Dead code may lie within. */
static uint64_t free_size(const struct v8_heap *heap, const uint64_t words[2])
{
    bool is_map =
        v8_is_object(words[0]) && words[0] / V8_PAGE_SIZE == heap->code_map / V8_PAGE_SIZE;
    uint32_t size = v8_smi(words[1]);
    return is_map && (uint32_t)words[1] == 0 && size < V8_PAGE_SIZE ? size : 0;
}

static void list_page(GArray *pieces, const struct v8_heap *heap, uint64_t start, uint64_t end)
{
    g_autoptr(GBytes) bytes = v8_copy(heap->v8, start, end - start);
    const uint64_t *words = bytes ? g_bytes_get_data(bytes, NULL) : NULL;
    for (size_t i = 0, count = bytes ? (end - start) / V8_WORD : 0; i + 1 < count;) {
        struct v8_piece piece;
        if (words[i] == heap->code_map && read_holder(&piece, heap->v8, start + i * V8_WORD + 1)) {
            g_array_append_val(pieces, piece);
            i = (piece.start + piece.size - start) / V8_WORD;
        } else {
            i += MAX(free_size(heap, words + i) / V8_WORD, 1);
        }
    }
}

void v8_pieces_list(GArray *pieces, const struct v8_heap *heap, uint64_t start, uint64_t end)
{
    unsigned empty = 0;
    for (uint64_t page = start - start % V8_PAGE_SIZE; page < end && empty++ < MOST_EMPTY_PAGES;
         page += V8_PAGE_SIZE) {
        if (v8_heap_of_page(heap->v8, page) == heap->address) {
            list_page(pieces, heap, MAX(page, start), MIN(page + V8_PAGE_SIZE, end));
            empty = 0;
        }
    }
}

bool v8_piece_is_deoptimized(const struct v8 *v8, const struct v8_piece *piece)
{
    const struct v8_release *release = &v8->layout->release;
    const int64_t container_flags = 16;
    uint64_t flags =
        release->code.stream
            ? v8_field(v8, piece->object, release->code.flags)
            : v8_field(v8, v8_field(v8, piece->object, CODE_DATA_CONTAINER), container_flags);
    return piece->kind > V8_PIECE_BASELINE && flags >> release->deoptimized_bit & 1;
}
