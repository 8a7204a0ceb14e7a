/* Whose each piece of code is, and what its functions say of the work below them. */
#pragma once

#include "profile/profile.h"

enum owner {
    OWNER_GENERATED, /* the program's, through a runtime */
    OWNER_PROGRAM,   /* native, and no shared library */
    OWNER_LIBRARY,
    OWNER_SYSTEM, /* libc and its kin */
    OWNER_RUNTIME,
    OWNER_INTERPRETER,
    OWNER_KERNEL,
    OWNER_NOBODY, /* unknown code */
    OWNER_CALLER, /* it is no code: a class, or the root of truncated stacks */
};

enum role_mark {
    MARK_COLLECTION = 1 << 0,
    MARK_COMPILATION = 1 << 1,
    MARK_IDLE = 1 << 2,
    MARK_LOCKING = 1 << 3,
};

struct roles *roles_create(const struct profile *profile);
void roles_destroy(struct roles *roles);

/* Whether a runtime that we know ran some of the program's functions. If not, none owns a file. */
bool roles_have_runtime(const struct roles *roles);

enum owner roles_owner(struct roles *roles, uint32_t code);
/* Those of all the functions at a location. */
unsigned roles_marks(struct roles *roles, uint32_t location);
/* MARK_COLLECTION, MARK_COMPILATION or 0. */
unsigned roles_thread_mark(const struct roles *roles, uint32_t thread);

DEFINE_AUTO(roles, roles_destroy)
