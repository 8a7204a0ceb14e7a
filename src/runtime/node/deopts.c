#include "runtime/node/deopts.h"

#include <errno.h>

#include "base/containers/each.h"
#include "runtime/node/code/deopt_points.h"
#include "runtime/node/heap/statics.h"
#include "sampler/perf/probe.h"

#define DEOPTIMIZER_NEW "_ZN2v88internal11Deoptimizer3NewEmNS0_14DeoptimizeKindEmiPNS0_7IsolateE"
#define REASONS \
    "_ZZN2v88internal24DeoptimizeReasonToStringENS0_" \
    "16DeoptimizeReasonEE24kDeoptimizeReasonStrings"

struct v8_deopts {
    struct v8_isolates *isolates;
    uint64_t address, reasons;
    bool has_sought_reasons;
    GHashTable *probes; /* by thread; NULL where none could be opened */
};

static void close_probe(void *probe)
{
    if (probe)
        perf_probe_close(probe);
}

static void watch(struct v8_deopts *deopts, pid_t tid)
{
    if (!deopts->address || !tid || g_hash_table_contains(deopts->probes, GINT_TO_POINTER(tid)))
        return;
    struct perf_probe *probe = perf_probe_open(tid, deopts->address);
    if (!probe && errno != ESRCH)
        runtime_warn(
            deopts->isolates->v8->process->host,
            "V8's deoptimisations are not recorded, because there is no hardware breakpoint for "
            "them (%s); 'jitscope doctor' says what perf events need",
            g_strerror(errno));
    g_hash_table_insert(deopts->probes, GINT_TO_POINTER(tid), probe);
}

struct v8_deopts *v8_deopts_create(struct v8_isolates *isolates)
{
    const struct v8 *v8 = isolates->v8;
    struct v8_deopts *deopts = g_new(struct v8_deopts, 1);
    *deopts = (struct v8_deopts){isolates,
                                 .probes = g_hash_table_new_full(NULL, NULL, NULL, close_probe)};
    deopts->address = elf_image_locate(v8->engine, v8->bias, DEOPTIMIZER_NEW);
    if (!deopts->address)
        runtime_warn(v8->process->host,
                     "V8's deoptimisations are not recorded, because this Node has no symbol "
                     "for its deoptimiser; use a build that is not stripped");
    watch(deopts, v8->process->target.pid);
    return deopts;
}

void v8_deopts_destroy(struct v8_deopts *deopts)
{
    g_hash_table_unref(deopts->probes);
    g_free(deopts);
}

static const char *name_reason(struct v8_deopts *deopts, uint8_t number)
{
    const struct v8 *v8 = deopts->isolates->v8;
    if (!deopts->has_sought_reasons)
        deopts->reasons = elf_image_locate(v8->engine, v8->bias, REASONS);
    deopts->has_sought_reasons = true;
    return deopts->reasons
               ? v8_static_string(v8, v8_word(v8, deopts->reasons + (uint64_t)number * V8_WORD))
               : NULL;
}

/* Its arguments are the function, whether it is lazy, and the return address of the exit's call. */
static void mark(struct v8_deopts *deopts, pid_t tid, const struct perf_probe_hit *hit)
{
    const struct v8 *v8 = deopts->isolates->v8;
    bool is_lazy = (uint8_t)arch_argument(arch_host(), &hit->registers, 1);
    struct v8_query query = {arch_argument(arch_host(), &hit->registers, 2) - 1, .time = hit->time,
                             .clues.closures = {arch_argument(arch_host(), &hit->registers, 0)}};
    struct runtime_marker marker = {MARKER_DEOPTIMIZED, hit->time, .count = 1};
    struct v8_isolate *isolate = v8_isolates_find(deopts->isolates, tid, query.address);
    if (isolate) {
        query.epochs = v8_heap_epochs_at(isolate->heap, hit->time);
        marker.code = v8_code_cache_find(isolate->cache, &query);
    }
    struct v8_piece piece;
    struct v8_exit exit;
    /* A lazy one has its cause elsewhere than at the place where it happens. */
    if (is_lazy)
        marker.detail = "deopt-lazy";
    else if (marker.code && marker.code->kind == CODE_OPTIMIZED &&
             v8_code_cache_reread(isolate->cache, marker.code, &piece) &&
             v8_deopt_points_find_exit(v8, &piece, query.address - piece.start, &exit)) {
        marker.has_offset = true;
        marker.offset = exit.row.offset;
        marker.detail = name_reason(deopts, exit.reason);
    }
    if (marker.detail && g_str_has_prefix(marker.detail, "prepare for on stack"))
        marker.kind = MARKER_SUPERSEDED;
    runtime_mark(v8->process, &marker);
}

static gboolean drain(void *key, void *probe, void *context)
{
    struct v8_deopts *deopts = context;
    struct runtime_process *process = deopts->isolates->v8->process;
    pid_t tid = GPOINTER_TO_INT(key);
    g_autoptr(GArray) hits = g_array_new(false, false, sizeof(struct perf_probe_hit));
    uint64_t lost = probe ? perf_probe_drain(probe, hits) : 0;
    if (hits->len > 0)
        remote_memory_forget(process->memory);
    FOR_EACH_IN (hits, struct perf_probe_hit, hit)
        mark(deopts, tid, hit);
    if (lost)
        runtime_mark(process, &(struct runtime_marker){MARKER_DEOPTIMIZED, clock_now(),
                                                       .count = MIN(lost, INT32_MAX)});
    return tid != process->target.pid && !v8_isolates_of_thread(deopts->isolates, tid);
}

void v8_deopts_poll(struct v8_deopts *deopts)
{
    for (size_t i = 0; i < deopts->isolates->all->len; i++)
        watch(deopts, ((const struct v8_isolate *)deopts->isolates->all->pdata[i])->tid);
    g_hash_table_foreach_remove(deopts->probes, drain, deopts);
}
