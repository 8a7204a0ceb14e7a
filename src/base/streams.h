/* The names and units of the streams that the recorder makes beside its samples of time. */
#pragma once

#define STREAM_ALLOC "alloc"     /* bytes allocated */
#define STREAM_OBJECTS "objects" /* the same samples, weighed by their number of objects */
#define STREAM_LOCK "lock"       /* time spent waiting for locks */
#define STREAM_HOLDER "holder"   /* the same time, with the stacks of the locks' holders */

#define UNIT_BYTES "bytes"
#define UNIT_COUNT "count"
#define UNIT_NANOSECONDS "nanoseconds"

/* For an object that could not be read. */
#define UNKNOWN_CLASS "[unknown class]"
