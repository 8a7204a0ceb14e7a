Prints the stack of each thread of a running process, through native and generated frames. A running
thread is stopped while its stack is read. It needs the permission that a debugger needs.
See _docs/stack.md_.
