Records which blocks of a running program are executed, with no copy of its files.
*jitscope-report*(1) and *jitscope-export*(1) read the result.
