Launches a program, or attaches to one, and samples all its threads and children. Stacks are unwound
and named while recording, so the file needs nothing else and can be read on another machine.

See _docs/recording.md_; _docs/sampling.md_ for pauses, wall time, events and engines;
_docs/allocations-and-locks.md_ for *-e alloc* and *-e lock*; and
_docs/runtimes.md_ for what each JIT gives.

With *--every*, it writes a series of files with no gap between them. See _docs/long-runs.md_.

# SIGNALS

SIGUSR1 pauses sampling and SIGUSR2 resumes it. With *-p*, SIGINT, SIGTERM, SIGHUP and SIGQUIT finish
the file. A program that jitscope launched gets them instead, and is recorded until it ends. Then
jitscope ends with its exit status, or of the signal that killed it.
