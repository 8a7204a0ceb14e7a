#include "record/unwind/thread_name.h"

#include "base/clock.h"

/* A thread's first instants end when it is this old, or has run for this long. */
#define EARLY_AGE (100 * MILLISECOND)
#define EARLY_RUN_TIME (2 * MILLISECOND)
/* The kernel does not hear of every new name in a runtime, so we ask: more often after a change. */
#define SHORTEST_INTERVAL (2 * MILLISECOND)
#define LONGEST_INTERVAL (50 * MILLISECOND)

enum {
    INTERVAL_DIVISOR = 16, /* of the time since that change */
    MOST_REMEMBERED = 1024,
};

void thread_name_init(struct thread_name *name, const char *text, uint64_t birth)
{
    *name = (struct thread_name){g_strdup(text ?: ""), .system_text = g_strdup(text ?: ""),
                                 .birth = birth};
}

void thread_name_clear(struct thread_name *name)
{
    g_free(name->text);
    g_free(name->system_text);

    g_clear_pointer(&name->runtime_texts, g_hash_table_unref);
    *name = (struct thread_name){0};
}

/* A thread that is named after each request never stops having new names. */
static void remember(struct thread_name *name, const char *runtime_text)
{
    if (!name->runtime_texts)
        name->runtime_texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (g_hash_table_size(name->runtime_texts) >= MOST_REMEMBERED)
        g_hash_table_remove_all(name->runtime_texts);
    g_hash_table_insert(name->runtime_texts, g_strdup(name->system_text), g_strdup(runtime_text));
}

/* With `is_better`, the samples under the old text get the new one too. */
static void change_text(struct thread_name *name, const char *text, bool is_better)
{
    if (g_str_equal(text, name->text))
        return;
    name->serial += !is_better;
    g_free(name->text);
    name->text = g_strdup(text);
}

void thread_name_set(struct thread_name *name, const char *text, uint64_t time)
{
    name->next_reading = 0; /* the runtime's name may differ beyond what the kernel keeps */
    if (g_str_equal(text, name->system_text))
        return;
    bool is_early =
        name->birth && time < name->birth + EARLY_AGE && name->run_time <= EARLY_RUN_TIME;
    const char *runtime_text =
        name->runtime_texts ? g_hash_table_lookup(name->runtime_texts, text) : NULL;
    change_text(name, runtime_text ?: text, is_early);
    name->is_from_runtime = runtime_text;
    name->birth = 0;
    g_free(name->system_text);
    name->system_text = g_strdup(text);
}

/* We read the runtime's name some time after the sample, when it may be that of a later task. */
static bool was_renamed_since(const struct thread_name *name, pid_t pid, pid_t tid)
{
    g_autofree char *now = target_thread_name(pid, tid);
    return g_strcmp0(now, name->system_text) != 0;
}

void thread_name_update(struct thread_name *name, struct runtime_process *process, pid_t tid,
                        uint64_t time)
{
    if (time < name->next_reading)
        return;
    g_autofree char *text = runtime_process_thread_name(process, tid);
    if (text && g_str_equal(text, name->text)) {
        name->is_from_runtime = true;
    } else if (text && was_renamed_since(name, process->target.pid, tid)) {
        name->last_change = time;
    } else if (text) {
        /* The runtime's first name for a thread is no new one, only a better one. */
        change_text(name, text, !name->is_from_runtime);
        remember(name, text);
        name->last_change = name->is_from_runtime ? time : name->last_change;
        name->is_from_runtime = true;
    }
    /* A runtime may know a thread only once that has run some of the program. */
    uint64_t calm = text ? (time - name->last_change) / INTERVAL_DIVISOR : name->run_time / 2;
    name->next_reading = time + CLAMP(calm, SHORTEST_INTERVAL, LONGEST_INTERVAL);
}
