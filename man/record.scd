Launches a program, or attaches to one, and samples all its threads and children. Stacks are unwound
and named while recording, so the file needs nothing else and can be read on another machine.

See _docs/recording.md_; _docs/sampling.md_ for pauses, wall time, events and engines; and
_docs/runtimes.md_ for what each JIT gives.

With *--every*, it writes a series of files with no gap between them. See _docs/long-runs.md_.

# SIGNALS

SIGUSR1 pauses sampling and SIGUSR2 resumes it. SIGINT, SIGTERM and SIGHUP finish the file, and are
passed on to a program that jitscope launched.
