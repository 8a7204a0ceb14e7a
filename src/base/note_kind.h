/* What a runtime says about a place in its code. Recordings store these: only add to the end. */
#pragma once

enum note_kind {
    NOTE_COMMENT, /* a remark on the instruction at this offset: "static call" */
    NOTE_DATA,    /* these bytes are not instructions */
    NOTE_LABEL,   /* a name for this offset: "verified entry" */
    NOTE_PINNED,  /* a remark on an instruction that the runtime depends on: "safepoint poll" */
};
