Compares the CPU time of each function in two profiles, and marks the changes that sampling noise
could explain. With a PATTERN, it compares that function instruction by instruction.
See _docs/comparing.md_.
