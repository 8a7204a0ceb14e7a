/*
 * Jitdumps, whole or still being written. Going through one reads only names and addresses, and
 * notes where each function's bytes, lines and unwind table are, for the few that get sampled.
 */
#pragma once

#include "runtime/perf_files/dialect.h"

enum jitdump_record_type {
    JITDUMP_LOAD,
    JITDUMP_MOVE,
    JITDUMP_DEBUG_INFO,
    JITDUMP_CLOSE,
    JITDUMP_UNWINDING_INFO,
};

enum {
    JITDUMP_MAGIC = 0x4a695444,
    JITDUMP_VERSION = 1,
    JITDUMP_HEADER_SIZE = 40,
    JITDUMP_RECORD_HEADER_SIZE = 16,
};

/* The content of a dump. It is counted, and any thread may read it. */
struct jitdump_file {
    GBytes *content; /* or NULL, and: */
    int fd;
};

struct jitdump_file *jitdump_file_from_bytes(GBytes *content);
/* Takes the descriptor. */
struct jitdump_file *jitdump_file_from_fd(int fd);
struct jitdump_file *jitdump_file_retain(struct jitdump_file *file);
void jitdump_file_release(struct jitdump_file *file);

/* NULL unless all of it is there. A file that is in memory is not copied. */
GBytes *jitdump_file_read(const struct jitdump_file *file, uint64_t offset, uint64_t size);
/* What follows the header of the record at `offset`, if it is whole and of this type. */
GBytes *jitdump_file_record(const struct jitdump_file *file, uint64_t offset,
                            enum jitdump_record_type type);

/* Where the records that describe one function start in the file; 0 for none. */
struct jitdump_records {
    uint64_t load, lines, unwinding;
};

struct jitdump_function {
    struct code_label label; /* valid until the reader's next call */
    uint64_t address, size, time;
    uint64_t moved_from; /* 0 unless it is an earlier function, at a new address */
    uint32_t pid;
    struct jitdump_records records;
};

struct jitdump_header {
    uint32_t version, size, elf_machine, pid;
    uint64_t flags;
};

enum jitdump_stop {
    JITDUMP_AT_END,
    JITDUMP_TORN,    /* the file ends inside a record */
    JITDUMP_DAMAGED, /* what follows is no record */
    JITDUMP_NO_HEADER,
    JITDUMP_BAD_HEADER,
    JITDUMP_BIG_ENDIAN,
};

struct jitdump_reader {
    struct jitdump_file *file;
    struct jitdump_header header; /* zeros until it has been read */
    uint64_t offset;              /* of the next record */
    enum jitdump_stop stop;       /* why jitdump_next() last found nothing */
    uint64_t malformed;           /* records that were skipped */
    struct dialect_reader names;

    GBytes *window;
    uint64_t window_offset;
    GHashTable *waiting_lines; /* from a code address to its line record */
    uint64_t waiting_unwinding;
    GArray *loaded; /* what a move needs to know of each load */
    struct id_table loaded_ids;
    size_t indexed; /* how many of `loaded` are in `loaded_ids` */
};

bool jitdump_has_magic(GBytes *content);

void jitdump_reader_init(struct jitdump_reader *reader, struct jitdump_file *file);
void jitdump_reader_clear(struct jitdump_reader *reader);

/* False if there is no more for now. It goes on from there when the file has grown. */
bool jitdump_next(struct jitdump_reader *reader, struct jitdump_function *function);

/* Why the reader stopped before the end of the file, or NULL. */
char *jitdump_describe_stop(const struct jitdump_reader *reader);
/* What else the user should know of the file so far, a line for each thing. */
char **jitdump_describe_oddities(const struct jitdump_reader *reader);

/* A function's details. Each is NULL if the dump lacks it. */
GBytes *jitdump_read_bytes(const struct jitdump_file *file, const struct jitdump_records *records);
struct cfi *jitdump_read_cfi(const struct jitdump_file *file, const struct jitdump_records *records,
                             uint64_t address, uint64_t size, const struct arch *arch);

/* The source of the instructions from `offset` on. Line 0 is none. */
typedef void jitdump_line_visitor(void *context, uint32_t offset, const char *file, uint32_t line);

/*
 * Visits a function's lines in the order of their offsets. A file name is good for that one call.
 * `script` is the function's own file if its dialect garbles file names, and otherwise NULL.
 */
void jitdump_read_lines(const struct jitdump_file *file, const struct jitdump_records *records,
                        uint64_t size, const char *script, jitdump_line_visitor *visit,
                        void *context);
