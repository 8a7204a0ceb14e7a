#include "mirrors.h"

#include <errno.h>

#include "entry.h"
#include "gdb.h"

static bool show_to_gdb(struct jitscope_block *block)
{
    if (!block->private_link)
        block->private_link = (uintptr_t)gdb_announce(&block->entry);
    return block->private_link;
}

int mirrors_start_gdb(struct mirrors *mirrors, const struct store *store)
{
    struct store_walk walk = store_walk_start(store);
    for (struct jitscope_block *block; (block = store_walk_next(&walk));) {
        if (!show_to_gdb(block))
            return -ENOMEM;
    }
    mirrors->gdb = true;
    return 0;
}

int mirrors_start_unwinder(struct mirrors *mirrors, const struct store *store,
                           struct mirrors_unwinder unwinder)
{
    for (size_t i = 0; i < mirrors->unwinder_count; i++) {
        if (mirrors->unwinders[i].add == unwinder.add)
            return 0;
    }
    if (mirrors->unwinder_count == MIRRORS_UNWINDER_LIMIT)
        return -ENOSPC;
    mirrors->unwinders[mirrors->unwinder_count++] = unwinder;

    struct store_walk walk = store_walk_start(store);
    for (struct jitscope_block *block; (block = store_walk_next(&walk));) {
        if (entry_eh_frame(&block->entry))
            unwinder.add(entry_eh_frame(&block->entry));
    }
    return 0;
}

void mirrors_add(const struct mirrors *mirrors, struct jitscope_block *block)
{
    if (mirrors->gdb)
        show_to_gdb(block);
    for (size_t i = 0; i < mirrors->unwinder_count && entry_eh_frame(&block->entry); i++)
        mirrors->unwinders[i].add(entry_eh_frame(&block->entry));
}

void mirrors_remove(const struct mirrors *mirrors, struct jitscope_block *block)
{
    if (block->private_link)
        gdb_withdraw((struct gdb_entry *)block->private_link);
    block->private_link = 0;
    for (size_t i = 0; i < mirrors->unwinder_count && entry_eh_frame(&block->entry); i++)
        mirrors->unwinders[i].remove(entry_eh_frame(&block->entry));
}
