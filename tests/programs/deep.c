/*
 * usage: deep DEPTH FRAME_BYTES LEFT_STEPS RIGHT_STEPS MILLISECONDS
 *
 * Two callers take turns at one deep recursion. All that lies between them and the leaf is alike,
 * but each has a leaf of its own, which gives away a stack that has the wrong one.
 */
#include <alloca.h>
#include <stdlib.h>

#include "burn.h"

static int depth, frame_bytes;

KEPT static void left_leaf(long steps)
{
    burn_steps(steps);
}

KEPT static void right_leaf(long steps)
{
    burn_steps(steps);
}

KEPT static void recurse(int level, void (*leaf)(long steps), long steps)
{
    volatile char *room = alloca(frame_bytes);
    room[0] = 0;
    if (level < depth)
        recurse(level + 1, leaf, steps);
    else
        leaf(steps);
}

KEPT static void left(long steps)
{
    recurse(1, left_leaf, steps);
}

KEPT static void right(long steps)
{
    recurse(1, right_leaf, steps);
}

int main(int argc, char **argv)
{
    if (argc != 6)
        return 2;
    depth = atoi(argv[1]);
    frame_bytes = atoi(argv[2]);
    long left_steps = atol(argv[3]), right_steps = atol(argv[4]);
    for (double end = atof(argv[5]); cpu_milliseconds() < end;) {
        left(left_steps);
        if (right_steps)
            right(right_steps);
    }
    return 0;
}
