/* Tells from a program's file, without running it, whether it is Node and which flags it takes. */
#pragma once

enum node_program {
    NOT_NODE, /* a wrapper, another engine, or something else of that name */
    NODE_BEFORE_22,
    NODE_FROM_22, /* it can be told where to put its dump, and may start a log with its map */
};

/* The path may be NULL. */
enum node_program node_program_at(const char *path);
