Writes one function as assembly that you can edit, and give to *jitscope-patch*(1).
See _docs/editing.md_.
