Compares the CPU time of each function in two profiles, and marks the changes that noise could
explain. Noise is estimated from how each recording varies over time and, with several runs on each
side of *--vs*, from how the runs differ. With a PATTERN, it compares that function instruction by
instruction. See _docs/comparing.md_.
