/* Finds the threads of one process that wait for a lock. It only reads, and one thread uses it. */
#pragma once

#include "base/auto.h"
#include "sampler/batch.h"

struct lock_wait {
    pid_t tid;
    uint64_t lock;     /* its address, which a collector may change */
    const char *class; /* valid until the next find() */
    struct registers registers;
    enum stack_origin origin;
    size_t stack_size; /* 0 if not known */
};

struct lock_reader {
    /* Returns how many wait now. The other functions take an index below that. */
    size_t (*find)(struct lock_reader *reader);
    /* False if the thread has ended. */
    bool (*describe)(struct lock_reader *reader, size_t index, struct lock_wait *wait);
    /* Whether it is still where it was found, so that a copy of its stack is good. */
    bool (*is_waiting)(struct lock_reader *reader, size_t index);
    /* The thread that holds its lock now; 0 if none does, or none that the lock names. */
    pid_t (*holder)(struct lock_reader *reader, size_t index);
    void (*destroy)(struct lock_reader *reader);
};

static inline void lock_reader_destroy(struct lock_reader *reader)
{
    reader->destroy(reader);
}

DEFINE_AUTO(lock_reader, lock_reader_destroy)
