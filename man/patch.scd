Assembles a file that *jitscope-dump*(1) wrote and you edited, and makes a program run it in the
place of the original function. This changes the program: a wrong edit can crash it.
See _docs/editing.md_.
