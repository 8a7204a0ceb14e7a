/*
 * The layout that libjitscope publishes, for readers in other processes. A JIT needs only jit.h.
 * docs/registry.md says how to follow it while it changes.
 *
 * Numbers are little-endian. Within a version, fields are only added at the end of the registry
 * and of the journal's header, and a reader skips kinds of entry and section that it does not know.
 */
#ifndef JITSCOPE_REGISTRY_H
#define JITSCOPE_REGISTRY_H

#include <stdint.h>

#define JITSCOPE_REGISTRY_VERSION 1
#define JITSCOPE_REGISTRY_MAGIC UINT64_C(0x65706f637374696a) /* "jitscope" */
#define JITSCOPE_JOURNAL_MAGIC UINT64_C(0x6c6e72756f6a736a)  /* "jsjournl" */

/* An ELF note whose 8 bytes of content are the distance from themselves to the registry. */
#define JITSCOPE_NOTE_NAME "jitscope"
#define JITSCOPE_NOTE_TYPE 1

/* Values of `watcher`. Any other also names an abstract socket, to which journals are handed. */
#define JITSCOPE_WATCHER_NONE 0
#define JITSCOPE_WATCHER_WITHOUT_SOCKET 1
#define JITSCOPE_WATCHER_SOCKET_PREFIX "jitscope-" /* then 16 lower-case hexadecimal digits */
#define JITSCOPE_WATCHER_VARIABLE "JITSCOPE_WATCHER"

struct jitscope_registry {
    uint64_t magic;
    uint32_t version;
    uint32_t size;          /* of this struct */
    uint64_t sequence;      /* the last finished event; they count from 1 */
    uint64_t fork_sequence; /* `sequence` when this process was forked, or 0 */
    uint64_t fork_time;     /* until the child has set this, the struct is a copy of its parent's */
    uint64_t chunks;        /* the address of the newest chunk, or 0 */
    uint64_t journal;       /* the address of the journal, or 0 */
    uint64_t watcher;       /* the one field that a reader writes, to ask for a journal */
    uint64_t open_regions;
};

/* Blocks follow it, back to back. A chunk is never unmapped, and a block never changes its size. */
struct jitscope_chunk {
    uint64_t older; /* the address of the chunk before, or 0 */
    uint64_t used;  /* bytes, with this header */
};

enum jitscope_entry_kind {
    JITSCOPE_ENTRY_LOAD = 1,
    JITSCOPE_ENTRY_UNLOAD, /* a move is an unload and a load */
    JITSCOPE_ENTRY_REGION_BEGIN,
    JITSCOPE_ENTRY_REGION_END
};

/* An event. Sections follow a load's. */
struct jitscope_entry {
    uint32_t size; /* with this header and the sections; a multiple of 8 */
    uint32_t kind;
    uint64_t sequence;
    uint64_t time; /* nanoseconds on CLOCK_MONOTONIC */
    union {
        uint64_t address;
        uint64_t thread; /* regions: the caller's thread id */
    };
    union {
        uint64_t code_size;
        uint64_t open_regions; /* regions: how many are open after this event */
    };
};

/* Holds the load of a registered function, or is free, with `entry.sequence` 0. */
struct jitscope_block {
    uint64_t size; /* with this header; a multiple of 8 */
    uint64_t private_link;
    struct jitscope_entry entry;
};

enum jitscope_section_kind {
    JITSCOPE_SECTION_NAME = 1,      /* text and a NUL; always there, and first */
    JITSCOPE_SECTION_EH_FRAME,      /* every pointer in it is absolute and takes 8 bytes */
    JITSCOPE_SECTION_FDE_INDEX,     /* struct jitscope_stored_fde[], when there are several */
    JITSCOPE_SECTION_TIER,          /* text and a NUL */
    JITSCOPE_SECTION_FILE,          /* text and a NUL */
    JITSCOPE_SECTION_LINES,         /* struct jitscope_stored_line[] */
    JITSCOPE_SECTION_INLINED_CALLS, /* struct jitscope_stored_call[] */
    JITSCOPE_SECTION_RELOCATIONS,   /* struct jitscope_stored_relocation[] */
    JITSCOPE_SECTION_STRINGS,       /* what those three refer to by offset; 0 is "none" */
    JITSCOPE_SECTION_CODE           /* the bytes at the time of the load; only in the journal */
};

/* `size` bytes follow, then padding to a multiple of 8. */
struct jitscope_section {
    uint32_t kind;
    uint32_t size;
};

/* Sorted by `code_offset`. */
struct jitscope_stored_fde {
    uint64_t code_offset;
    uint64_t fde_offset;
};

/* These mirror the structs of jit.h. */
struct jitscope_stored_line {
    uint32_t offset, line, inlined_call, file;
};

struct jitscope_stored_call {
    uint32_t name, file, caller, call_line;
};

struct jitscope_stored_relocation {
    uint32_t offset, size, kind, name;
    uint64_t target;
};

/* A ring of entries. The byte at position p is at ring_offset + p % capacity from this header. */
struct jitscope_journal {
    uint64_t magic;
    uint32_t version;
    uint32_t ring_offset;
    uint64_t capacity;      /* a power of two */
    uint64_t registry;      /* the address of the registry that it belongs to */
    uint64_t start_time;    /* when it was made, which tells it from one at the same address */
    uint64_t fork_sequence; /* as in the registry */
    uint64_t claimed;       /* raised before an entry is written */
    uint64_t written;       /* raised afterwards */
    uint64_t sequence;      /* of the last entry that was claimed */
};

#endif
