/* The beginnings of the comments on code that `explain` looks for. Recordings store them. */
#pragma once

#define REMARK_CALLEE_NOT_INLINED "callers do not inline it: "
#define REMARK_NOT_INLINED "not inlined: "
#define REMARK_FINAL "final: "
#define REMARK_MEGAMORPHIC "megamorphic, "
