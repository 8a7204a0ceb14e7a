#include "code/go/rule.h"

/* A callback from C runs on its goroutine's stack, under a frame that is made to look usual. */
static bool may_have_switched(const struct go_function *function)
{
    return function->flags & GO_WRITES_SP && !g_str_equal(function->name, "runtime.cgocallback");
}

bool go_rule_find(const struct go_table *table, const struct arch *arch, uint64_t address,
                  struct frame_rule *rule)
{
    struct go_function function;
    if (!go_table_find(table, address, &function))
        return false;
    struct go_run sizes = go_table_run(table, &function, GO_FRAME_SIZES);
    int32_t size = CLAMP(go_run_seek(&sizes, address), 0, INT32_MAX / 2);
    *rule = arch->entry_rule;
    rule->preserved = 0;
    rule->cfa_offset += size;
    /* A link register is kept at the bottom of the frame. */
    if (size > 0 && rule->return_register != NO_REGISTER) {
        rule->return_register = NO_REGISTER;
        rule->return_offset = -size;
    }
    if (function.flags & GO_TOP_FRAME)
        rule->type = RULE_ROOT;
    else if (may_have_switched(&function))
        rule->type = RULE_SWITCH;
    return true;
}
