/* What a runtime says about a place in its code. Recordings store these: only add to the end. */
#pragma once

enum note_kind {
    NOTE_COMMENT, /* a remark on the instruction at this offset: "safepoint poll" */
    NOTE_DATA,    /* these bytes are not instructions */
    NOTE_LABEL,   /* a name for this offset: "verified entry" */
};
