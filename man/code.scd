Lists each function that a JIT generated, with its tier, address, size and lifetime: from a file,
from one look at a running process, or as a command compiles it. See _docs/annotate.md_.
