/*
 * What is executable in one process at one moment: its mappings, and over them the functions that
 * JITs have placed. The recorder moves it forward in time as it goes through the samples.
 */
#pragma once

#include "base/containers/range_map.h"
#include "code/elf/image.h"
#include "target/maps.h"
#include "target/target.h"

struct mapping {
    uint64_t start;
    struct elf_image *elf; /* NULL for memory that a JIT may fill */
    uint64_t bias;         /* what to add to the file's addresses */
    char *path;            /* of a file that is no ELF or could not be read; else NULL */
};

/* A range map that is shared until one of its holders changes it. */
struct shared_ranges {
    struct range_map *map;
};

struct address_space {
    const struct target *target;
    struct shared_ranges *mappings; /* of struct mapping */
    struct shared_ranges *codes;    /* of struct code */
    struct range_map *windows;      /* of the struct code that stands for unknown code */
    unsigned window_refreshes, familiar_visits;
    struct found_place *found; /* recent answers; NULL until needed */
    uint64_t change_count;
    GPtrArray *displaced; /* images that frames may still point at */

    /* A runtime's code keeps a frame pointer, even where it has not been announced. */
    bool keeps_frame_pointer;
    const struct elf_image *runtime_file; /* where such code lies without a table; not retained */

    size_t damaged_tables;   /* unwind tables that could not be used where they were needed */
    char *first_damaged;     /* the file or function that had the first of them */
    char *first_wrong_frame; /* the first function whose instructions belie its description */
};

/* An address as its image knows it. */
struct place {
    struct image *image;
    uint64_t address;
};

void address_space_init(struct address_space *space, const struct target *target);
void address_space_init_fork(struct address_space *space, const struct target *target,
                             const struct address_space *parent);
void address_space_clear(struct address_space *space);

/* Returns the mapping, which lasts until the next change. */
const struct mapping *address_space_map(struct address_space *space, const struct map_entry *entry,
                                        struct elf_image *elf);
const struct mapping *address_space_mapping(const struct address_space *space, uint64_t address);

/* The mappings as they are now, for another thread to read. */
struct shared_ranges *address_space_share_mappings(const struct address_space *space);
void shared_ranges_release(struct shared_ranges *ranges);

/* Puts `code` in the range, or with NULL empties it. */
void address_space_place(struct address_space *space, uint64_t start, uint64_t end,
                         struct code *code);
struct code *address_space_code(const struct address_space *space, uint64_t address);

/* Releases what has been displaced. No frame may be pointing at it. */
void address_space_collect(struct address_space *space);

/* False unless the address is in a placed function or an ELF file. */
bool address_space_find(const struct address_space *space, uint64_t address, struct place *place);

/* The same, faster for an address that has been asked for since the last change. */
bool address_space_find_again(struct address_space *space, uint64_t address, struct place *place);

/* Stands in for code that nothing describes: a window of its region, with the bytes there now. */
struct code *address_space_unknown(struct address_space *space, uint64_t address);

/* Call it when the image's table had no rule. It counts the table, once, if damage is why. */
void address_space_note_damage(struct address_space *space, struct image *image, struct cfi *table);

void address_space_note_wrong_frame(struct address_space *space, const struct code *code);

/* Reads instructions from the bytes that we kept, or failing that from the process. */
struct memory address_space_instructions(const struct address_space *space);
