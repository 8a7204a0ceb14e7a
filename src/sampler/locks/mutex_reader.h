/* Reads glibc's pthread mutexes: /proc has the futex that a thread waits on, and that its owner. */
#pragma once

#include "sampler/locks/lock_reader.h"
#include "target/target.h"

struct lock_reader *mutex_reader_create(const struct target *process);
