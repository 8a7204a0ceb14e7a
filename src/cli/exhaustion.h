/* Running out of memory, threads or file size ends in an error that names the cause. */
#pragma once

/* A program that we launch inherits none of it. */
void exhaustion_prepare(void);
