/*
 * V8's builtins, which include its interpreter, are part of its file. An isolate may map them again
 * within a short call of its own code. Frames in such a copy are shown as frames in the original.
 *
 * Only frames in code are offered to an adapter, so each place has a cover: code that is not
 * published, as no frame stays in it.
 */
#pragma once

#include "runtime/node/heap/heap.h"

/* NULL until the isolate has its table of them. */
struct v8_builtins *v8_builtins_create(const struct v8_heap *heap);
void v8_builtins_destroy(struct v8_builtins *builtins);

/* Takes over the isolate's own copy. */
void v8_builtins_cover_isolate(struct v8_builtins *builtins, const struct v8_heap *heap);

/* Takes over the copy in a mapping, or gives up one that the mapping has replaced. */
void v8_builtins_follow_mapping(struct v8_builtins *builtins, const struct range *mapping);

enum v8_builtin_role {
    V8_NO_BUILTIN,
    V8_PLAIN_BUILTIN,
    V8_INTERPRETER_ENTRY, /* its frame is the interpreted function's */
};

/* If the frame is in a builtin, shows it as that one's. */
enum v8_builtin_role v8_builtins_resolve(struct v8_builtins *builtins, struct unwind_frame *frame);

void v8_builtins_publish_all(struct v8_builtins *builtins);
