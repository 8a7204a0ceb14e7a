Prints a table of functions, with the samples taken in each (self) and in all that it called (total),
or else a tree of calls. See _docs/hot-spots.md_.
