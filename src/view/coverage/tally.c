#include "view/coverage/tally.h"

#include "base/text.h"
#include "view/figure.h"

uint64_t coverage_combine(uint64_t one, uint64_t other, bool adds)
{
    if (coverage_ran(one) && coverage_ran(other))
        return adds ? MIN(one + other, INT64_MAX) : MAX(one, other);
    return coverage_ran(one) ? one : coverage_ran(other) ? other : MAX(one, other);
}

/* A split part is also entered from inlined copies, which have no entry to count. */
static uint64_t count_entries(const struct coverage_function *function, bool adds)
{
    uint64_t by_role[COVERAGE_COLD + 1] = {0};
    FOR_EACH_PIECE(function, piece)
    by_role[piece->role] = coverage_combine(by_role[piece->role], piece->entries, adds);
    return function->role == COVERAGE_COLD
               ? function->entries
               : coverage_combine(by_role[COVERAGE_COPY], by_role[COVERAGE_SPLIT], false);
}

static uint64_t count_runs(const struct coverage_function *function, bool adds)
{
    uint64_t entries = count_entries(function, adds);
    for (; function && !coverage_ran(entries); function = function->next)
        FOR_EACH_IN (function->blocks, struct coverage_block, block)
            if (coverage_ran(block->count))
                return 1;
    return entries;
}

uint64_t coverage_function_entries(const struct coverage_module *module,
                                   const struct coverage_function *function)
{
    return count_entries(function, module->has_counts);
}

uint64_t coverage_function_count(const struct coverage_module *module,
                                 const struct coverage_function *function)
{
    return count_runs(function, module->has_counts);
}

void tallies_add_piece(struct tallies *tallies, const struct coverage_function *piece)
{
    FOR_EACH_IN (piece->blocks, struct coverage_block, block) {
        tally_add(&tallies->blocks, block->count);
        if (block->is_branch) {
            tally_add(&tallies->ways, block->taken);
            tally_add(&tallies->ways, block->not_taken);
        }
    }
}

void tallies_add_function(struct tallies *tallies, const struct coverage_function *function)
{
    tallies->skipped += function->skipped != NULL;
    tallies->late += function->is_late && !function->skipped;
    tally_add(&tallies->functions, count_runs(function, false));
    FOR_EACH_PIECE(function, piece)
    tallies_add_piece(tallies, piece);
}

struct tallies tallies_of_module(const struct coverage_module *module)
{
    struct tallies tallies = {0};
    FOR_EACH_IN (module->functions, struct coverage_function, function)
        if (function->is_first)
            tallies_add_function(&tallies, function);
    return tallies;
}

const char *coverage_count_text(char buffer[static 32], uint64_t count, bool has_counts)
{
    if (!coverage_ran(count))
        return count ? "unknown" : "never";
    return has_counts ? text_format_count(buffer, count) : "ran";
}

const char *tally_text(char buffer[static 96], struct tally tally)
{
    if (!tally.known)
        return "-";
    g_snprintf(buffer, 96, "%s/%s %6s", TEXT_COUNT(tally.ran), TEXT_COUNT(tally.known),
               FIGURE_SHARE(tally.ran, tally.known));
    return buffer;
}

bool coverage_has_counts(const struct coverage *coverage)
{
    FOR_EACH_IN (coverage->modules, struct coverage_module, module)
        if (!module->has_counts)
            return false;
    return true;
}
