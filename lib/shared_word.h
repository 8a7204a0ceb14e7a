/*
 * Words that are read without the lock, by lookups and by other processes. Whoever sees a stored
 * value also sees everything that was stored before it.
 */
#pragma once

#define SHARED_LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define SHARED_STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)
