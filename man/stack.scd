Prints the stack of each thread of a running process, through native and generated frames. A running
thread is stopped while its stack is read. It needs the permission that a debugger needs.
It names the holder of each lock that a thread waits for, and any deadlock.
See _docs/stack.md_.
