Records which blocks of a command or a running process are executed, in native and generated code.
It puts a breakpoint in each block, and takes it out when it is reached. *jitscope-report*(1) and
*jitscope-export*(1) read the result. See _docs/coverage.md_.
