#include "unwind/memo.h"

#include "base/clock.h"
#include "base/containers/search.h"

/* Code may get another name, and runtimes must hear that it still runs. */
#define LIFETIME (100 * MILLISECOND)

struct step {
    uint64_t sp, registers; /* a hash of them all */
    /* In a walk, how many came before this step. In the memo, how many from it to the root. */
    uint32_t frames, words;
};

struct walk_memo {
    GArray *steps, *frames, *words; /* from the root; it holds the frames' images */
    uint64_t expiry, high_end;
    /* Of the walk at hand. */
    GArray *new_steps, *new_words;
    size_t valid_steps;
    size_t own_frames; /* before the remembered ones; SIZE_MAX if it has taken none */
};

static void release_frame(void *frame)
{
    image_release(((struct unwind_frame *)frame)->image);
}

struct walk_memo *walk_memo_create(void)
{
    struct walk_memo *memo = g_new(struct walk_memo, 1);
    *memo = (struct walk_memo){
        .steps = g_array_new(false, false, sizeof(struct step)),
        .frames = g_array_new(false, false, sizeof(struct unwind_frame)),
        .words = g_array_new(false, false, sizeof(struct stack_word)),
        .new_steps = g_array_new(false, false, sizeof(struct step)),
        .new_words = g_array_new(false, false, sizeof(struct stack_word)),
    };
    g_array_set_clear_func(memo->frames, release_frame);
    return memo;
}

void walk_memo_destroy(struct walk_memo *memo)
{
    GArray *arrays[] = {memo->steps, memo->frames, memo->words, memo->new_steps, memo->new_words};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_free(memo);
}

static const struct step *step_at(const GArray *steps, size_t index)
{
    return &g_array_index(steps, struct step, index);
}

static size_t count_valid_steps(const struct walk_memo *memo, const struct unwind_walk *walk)
{
    const struct stack_word *words = (const void *)memo->words->data;
    size_t same = 0;
    for (uint64_t value; same < memo->words->len &&
                         stack_copy_read(&walk->stack, words[same].address, &value) &&
                         value == words[same].value;)
        same++;
    return SEARCH_COUNT(memo->steps->len, i, step_at(memo->steps, i)->words <= same);
}

static uint64_t hash_registers(const struct unwind_walk *walk)
{
    const struct registers *registers = &walk->registers;
    uint64_t hash =
        registers->pc ^ (uint64_t)registers->known << 32 ^ (uint64_t)walk->is_return << 31;
    for (uint32_t left = registers->known; left; left &= left - 1)
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + registers->value[__builtin_ctz(left)];
    return hash;
}

/* Appends `count` rows in reverse order, and returns the first new one. */
static void *append_reversed(GArray *to, const GArray *from, size_t count)
{
    size_t size = g_array_get_element_size(to), start = to->len;
    char *first = g_array_set_size(to, start + count)->data + start * size;
    for (size_t i = 0; i < count; i++)
        memcpy(first + i * size, from->data + (count - 1 - i) * size, size);
    return first;
}

bool walk_memo_finish(struct walk_memo *memo, struct unwind_walk *walk)
{
    struct step step = {walk->registers.value[walk->arch->stack_pointer], hash_registers(walk),
                        walk->frames->len, memo->new_words->len};
    while (memo->valid_steps > 0 && step_at(memo->steps, memo->valid_steps - 1)->sp < step.sp)
        memo->valid_steps--;
    const struct step *known =
        memo->valid_steps ? step_at(memo->steps, memo->valid_steps - 1) : NULL;
    if (!known || !walk->is_return || known->sp != step.sp || known->registers != step.registers) {
        g_array_append_val(memo->new_steps, step);
        return false;
    }
    memo->own_frames = walk->frames->len;
    append_reversed(walk->frames, memo->frames, known->frames);
    walk->high_end = MAX(walk->high_end, memo->high_end);
    return true;
}

static void remember(struct walk_memo *memo, const struct unwind_walk *walk)
{
    bool has_taken = memo->own_frames != SIZE_MAX;
    struct step kept = has_taken ? *step_at(memo->steps, memo->valid_steps - 1) : (struct step){0};
    size_t own_frames = MIN(memo->own_frames, walk->frames->len);
    for (size_t i = 0; i < own_frames; i++)
        image_retain(g_array_index(walk->frames, struct unwind_frame, i).image);
    append_reversed(g_array_set_size(memo->frames, kept.frames), walk->frames, own_frames);
    append_reversed(g_array_set_size(memo->words, kept.words), memo->new_words,
                    memo->new_words->len);
    struct step *steps =
        append_reversed(g_array_set_size(memo->steps, has_taken ? memo->valid_steps : 0),
                        memo->new_steps, memo->new_steps->len);
    for (size_t i = 0; i < memo->new_steps->len; i++) {
        steps[i].frames = memo->frames->len - steps[i].frames;
        steps[i].words = memo->words->len - steps[i].words;
    }
    memo->expiry =
        MIN(has_taken ? memo->expiry : walk->time + LIFETIME, walk->trusted_until ?: UINT64_MAX);
    memo->high_end = walk->high_end;
}

bool walk_memo_unwind(struct walk_memo *memo, struct unwind_walk *walk)
{
    /* What an edit changes is not on the stack. */
    if (walk->hooks.find_edited)
        return unwind_stack(walk);
    memo->valid_steps = walk->time < memo->expiry ? count_valid_steps(memo, walk) : 0;
    memo->own_frames = SIZE_MAX;
    g_array_set_size(memo->new_steps, 0);
    walk->words = g_array_set_size(memo->new_words, 0);
    walk->memo = memo;
    bool is_whole = unwind_stack(walk);
    if (is_whole)
        remember(memo, walk);
    return is_whole;
}
