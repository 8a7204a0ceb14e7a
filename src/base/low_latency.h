/* For our threads that must wake on time, and then have little to do. */
#pragma once

/* Applies to the calling thread, and costs no other thread its share. */
void low_latency_thread(void);
