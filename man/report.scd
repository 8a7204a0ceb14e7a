Prints a table of functions, with the samples taken in each (self) and in all that it called (total),
or else a tree of calls. See _docs/recording.md_.
