Shows the last five seconds of a program, renewed each second: where the time went, its hottest functions, its
threads, and a function's callers or instructions. The last line lists the keys. Without a terminal it prints
the same as plain text. See _docs/hot-spots.md_.
