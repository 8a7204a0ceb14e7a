#include "view/activity/activity.h"

const char *activity_name(enum activity activity)
{
    static const char *const names[ACTIVITY_COUNT] = {
        [ACTIVITY_PROGRAM] = "the program's code",
        [ACTIVITY_COLLECTION] = "garbage collection",
        [ACTIVITY_COMPILATION] = "JIT compilation",
        [ACTIVITY_RUNTIME] = "the rest of the runtime",
        [ACTIVITY_LIBRARY] = "native libraries",
        [ACTIVITY_KERNEL] = "the kernel",
        [ACTIVITY_UNKNOWN] = "unknown code",
        [ACTIVITY_WAITING] = "waiting for a CPU",
        [ACTIVITY_BLOCKED] = "blocked in the middle of work",
        [ACTIVITY_IDLE] = "idle",
    };
    return names[activity];
}

static enum activity activity_of_marks(unsigned marks, enum activity otherwise)
{
    return marks & MARK_COLLECTION    ? ACTIVITY_COLLECTION
           : marks & MARK_COMPILATION ? ACTIVITY_COMPILATION
                                      : otherwise;
}

static enum activity activity_of_owner(enum owner owner, enum activity caller)
{
    switch (owner) {
    case OWNER_GENERATED:
    case OWNER_PROGRAM:
        return ACTIVITY_PROGRAM;
    case OWNER_INTERPRETER:
        return caller == ACTIVITY_PROGRAM ? caller : ACTIVITY_RUNTIME;
    case OWNER_RUNTIME:
        return ACTIVITY_RUNTIME;
    case OWNER_SYSTEM:
        return caller == ACTIVITY_RUNTIME ? caller : ACTIVITY_LIBRARY;
    case OWNER_LIBRARY:
        return ACTIVITY_LIBRARY;
    case OWNER_KERNEL:
        return ACTIVITY_KERNEL;
    case OWNER_NOBODY:
        return ACTIVITY_UNKNOWN;
    default:
        return caller;
    }
}

/* The frame that a view has put in the place of an activity has its name in brackets. */
static enum activity activity_named(const char *label)
{
    enum activity activity = 0;
    while (activity < ACTIVITY_IDLE && !g_str_has_prefix(label + 1, activity_name(activity)))
        activity++;
    return activity;
}

static struct stack_activity follow(const struct profile *profile, struct roles *roles,
                                    struct stack_activity caller, uint32_t location)
{
    uint32_t id = profile_location(profile, location)->code;
    const struct profile_code *code = profile_code(profile, id);
    if (code->flags & PROFILE_CODE_ACTIVITY && *profile_function(profile, code->function)->name) {
        caller.activity = activity_named(profile_function(profile, code->function)->name);
        return caller;
    }
    enum owner owner = roles_owner(roles, id);
    bool is_programs = owner == OWNER_GENERATED || owner == OWNER_PROGRAM;
    struct stack_activity stack = {is_programs ? id : caller.code, .marks = caller.marks};
    /* A collector may call the program back, as for a finalizer. */
    if (owner == OWNER_GENERATED)
        stack.marks &= ~(MARK_COLLECTION | MARK_COMPILATION);
    stack.marks |= roles_marks(roles, location);
    stack.activity = activity_of_marks(stack.marks, activity_of_owner(owner, caller.activity));
    return stack;
}

static bool is_own(enum owner owner)
{
    return owner != OWNER_SYSTEM && owner != OWNER_RUNTIME && owner != OWNER_INTERPRETER &&
           owner != OWNER_KERNEL;
}

struct activities *activities_create(const struct profile *profile)
{
    AUTO(roles) roles = roles_create(profile);
    struct activities *activities = g_new(struct activities, 1);
    *activities = (struct activities){
        roles_have_runtime(roles), g_new(struct stack_activity, profile->stacks->len),
        g_new0(struct thread_activity, profile->threads->len), g_new0(bool, profile->codes->len)};
    activities->stacks[0] = (struct stack_activity){.activity = ACTIVITY_UNKNOWN};
    for (uint32_t id = 1; id < profile->stacks->len; id++) {
        const struct profile_stack *stack = profile_stack(profile, id);
        activities->stacks[id] =
            follow(profile, roles, activities->stacks[stack->caller], stack->location);
        uint32_t code = profile_location(profile, stack->location)->code;
        activities->is_own[code] = is_own(roles_owner(roles, code)) ||
                                   profile_code(profile, code)->flags & PROFILE_CODE_ACTIVITY;
    }
    for (uint32_t id = 0; id < profile->threads->len; id++)
        activities->threads[id].activity =
            activity_of_marks(roles_thread_mark(roles, id), ACTIVITY_COUNT);
    if (profile->info.is_wall)
        FOR_EACH_SAMPLE (profile, sample)
            activities->threads[sample->thread].has_run |= sample->state != THREAD_BLOCKED;
    return activities;
}

void activities_destroy(struct activities *activities)
{
    g_free(activities->stacks);
    g_free(activities->threads);
    g_free(activities->is_own);
    g_free(activities);
}

/* It waits for work in a known way, or is one of the runtime's own, or never does anything. */
static bool is_idle(const struct activities *activities, struct stack_activity stack,
                    struct thread_activity thread)
{
    if (stack.marks & MARK_IDLE || stack.activity == ACTIVITY_IDLE ||
        (activities->has_runtime && !stack.code))
        return true;
    return !thread.has_run && !(stack.marks & MARK_LOCKING);
}

enum activity activities_of(const struct activities *activities,
                            const struct profile_sample *sample)
{
    struct stack_activity stack = activities->stacks[sample->stack];
    struct thread_activity thread = activities->threads[sample->thread];
    if (sample->state == THREAD_BLOCKED)
        return is_idle(activities, stack, thread) ? ACTIVITY_IDLE : ACTIVITY_BLOCKED;
    if (sample->state != THREAD_RUNNING)
        return ACTIVITY_WAITING;
    return thread.activity == ACTIVITY_COUNT ? stack.activity : thread.activity;
}
