/* What the searches for findings share. */
#pragma once

#include "view/explain/findings.h"

/* What a stub does for the function that calls it. */
enum stub_role {
    STUB_OTHER,
    STUB_INTERPRETS, /* it is part of running a low tier */
    STUB_DISPATCHES,
    STUB_LOOKS_UP, /* a property of an object of many shapes */
    STUB_DEOPTIMIZES,
};

/* A stack's innermost frame of the program's own, and what runs on top of that. */
struct stack_owner {
    uint32_t stack; /* 0 if it has none */
    uint32_t stub;  /* the code that has the role */
    enum stub_role role;
};

struct evidence {
    const struct profile *profile;
    const uint64_t *by_stack;
    struct stack_owner *owners; /* for each stack */
    uint64_t least;             /* samples that make a finding */
    uint64_t compiling;         /* samples in the compilers */
};

void evidence_init(struct evidence *evidence, const struct profile *profile);
void evidence_clear(struct evidence *evidence);

/* Whether it is a function of the program's, in any tier of HotSpot, V8 or LuaJIT. */
bool evidence_is_own(const struct profile *profile, const struct profile_code *code);

static inline const struct profile_location *evidence_location(const struct evidence *evidence,
                                                               uint32_t stack)
{
    return profile_location(evidence->profile, profile_stack(evidence->profile, stack)->location);
}

/* The rest of a comment within these offsets that starts so (base/remarks.h), or NULL. */
const char *evidence_remark(const struct profile_code *code, uint32_t first, uint32_t last,
                            const char *start);

/* A finding at a source, or with 0 at the start of the function. */
struct finding evidence_finding(const struct evidence *evidence, enum finding_kind kind,
                                uint32_t function, uint32_t source);

/* These append struct finding. */
void evidence_search_calls(const struct evidence *evidence, GArray *findings);
void evidence_search_tiers(const struct evidence *evidence, GArray *findings);
