/*
 * How unwinders in this process come to know registered code.
 *
 * libgcc asks _Unwind_Find_FDE() for the rules at each pc, and calls it through its PLT. This
 * library defines that function, answers for registered code, and passes other questions on, so
 * libgcc need not be told of any change. That works when this library comes before libgcc in the
 * order of symbol lookup. An unwinder that turns out not to ask us is given a mirror.
 */
#pragma once

/* Finds the unwinders, and calls jitscope_mirror_to_unwinder() for those that need it. */
void unwinder_connect(void);

/* What libgcc wants to know beside the FDE. */
struct unwinder_bases {
    void *text;
    void *data;
    void *function;
};

/* Looks in the loaded objects, for a process whose only _Unwind_Find_FDE() is ours. */
const void *unwinder_search_objects(void *pc, struct unwinder_bases *bases);
