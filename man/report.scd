Prints where the time went, and a table of the program's functions, with the samples taken in each (self) and
in all that it called (total); or else a tree of calls. See _docs/hot-spots.md_.
