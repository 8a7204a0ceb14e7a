/*
 * What a recording is handed to: a file, a view, or something that acts on code as it appears. A
 * sink gets frames and names, and numbers them as it likes.
 */
#pragma once

#include "profile/profile.h"
#include "runtime/runtime.h"

struct sink_header {
    struct profile_info info;
    struct profile_event events[PROFILE_MAX_EVENTS];
    size_t event_count;
    struct profile_stream streams[PROFILE_MAX_STREAMS - 1]; /* beside the main one */
    size_t stream_count;
    uint64_t start_time; /* on our clock, as are all times that a sink gets */
};

struct sink_thread {
    pid_t pid, tid;
    const char *name, *process_name;
    /* While this stays the same, a new name is only a better one, and holds for earlier samples. */
    uint32_t name_serial;
};

struct sink_stack {
    const GArray
        *frames; /* of struct unwind_frame, innermost first; retain the images that you keep */
    size_t kernel_frames; /* how many of those are the kernel's */
    bool is_whole;
    const struct address_space *space;
};

struct sink_sample {
    uint64_t time, weight;
    enum thread_state state;
    uint16_t stream;           /* 0, or one more than an index in the header's */
    const char *const *labels; /* outside the main stream: keys and values in turn, then NULL */
    const void *counts;        /* NULL, or a uint64_t for each event */
    struct sink_thread thread;
    struct sink_stack stack;
};

/*
 * Any function may be NULL. What they are given is valid only during the call. All but the first
 * two come from the unwinding thread, so slow work belongs on a thread of the sink's own. While a
 * sink makes that thread wait, samples queue up, and then are dropped and counted.
 */
struct sink_type {
    /* Before the program runs. The code of a process that we attach to is loaded even earlier. */
    bool (*begin)(void *context, const struct sink_header *header, GError **error);
    /* If so, there is no point in going on. Any thread may call it. */
    bool (*has_failed)(void *context);

    /* `is_late`: samples have been unwound in the code before it was known. */
    void (*load)(void *context, struct runtime_process *process, struct code *code, bool is_late);
    void (*unload)(void *context, struct code *code, uint64_t time);
    void (*mark)(void *context, struct runtime_process *process,
                 const struct runtime_marker *marker);
    void (*warn)(void *context, const char *warning);
    void (*sample)(void *context, const struct sink_sample *sample);
    /* A thread or its process may have a new name. */
    void (*rename)(void *context, const struct sink_thread *thread);
    /* A thread has ended; or with `tid` 0, a process. */
    void (*forget)(void *context, pid_t pid, pid_t tid);

    /*
     * These three end a round of samples, in this order. The first comes only a few times a second,
     * and returns 0 or the time at which it next needs totals, and exact ones.
     */
    uint64_t (*sum_up)(void *context, const struct profile_totals *totals, uint64_t time,
                       bool is_last);
    void (*visit)(void *context, struct runtime_process *process);
    void (*end_round)(void *context);
};

struct sink {
    const struct sink_type *type;
    void *context;
};

/* Calls a function of each sink that has it. The list ends with a zeroed sink. */
#define SINKS_CALL(sinks, function, ...) \
    for (const struct sink *sink_ = (sinks); sink_->type; sink_++) \
    (sink_->type->function ? sink_->type->function(sink_->context, ##__VA_ARGS__) : (void)0)
