/*
 * Something that holds instructions: an ELF file, the kernel, or one generated function.
 *
 * Two threads share an image. One unwinds through it, and the other names it; each field that
 * changes belongs to one of them.
 */
#pragma once

#include <glib.h>

#include "arch/frame_rule.h"
#include "base/containers/id_table.h"

enum image_type {
    IMAGE_ELF,
    IMAGE_KERNEL,
    IMAGE_CODE
};

/* What the unwinder has worked out about one address. */
struct image_site {
    struct frame_rule rule;
    uint8_t origin;       /* of the rule */
    uint8_t follows_call; /* 0: not looked at yet */
    uint8_t verdict;      /* on a rule that needs a check; see unwind/caller_check.h */
    uint8_t attempts;     /* at that check */
};

struct image {
    enum image_type type;
    gatomicrefcount references;
    void (*destroy)(struct image *image);

    /* The unwinding thread's. */
    struct id_table site_ids;
    GArray *sites;
    uint32_t serial; /* see image_serial() */
};

void image_init(struct image *image, enum image_type type, void (*destroy)(struct image *image));

/* These take any struct that starts with an image, or NULL. */
void *image_retain(void *image);
void image_release(void *pointer);

uint32_t image_next_serial(void);

/* A number that no other image has had, unlike its address. For the unwinding thread. */
static inline uint32_t image_serial(struct image *image)
{
    return image->serial ?: (image->serial = image_next_serial());
}

/* The site for an address, zeroed when new. It is valid until the next call on this image. */
struct image_site *image_site(struct image *image, uint64_t address, bool is_return);
