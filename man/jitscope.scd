jitscope samples a Linux program from outside, with whole stacks through native and JIT code, and
shows the machine code that ran. To get a flame graph:

```
jitscope record -o flames.html -- java -jar app.jar
```

These pages list the options. The guide starts at _share/doc/jitscope/README.md_ under the
installation's prefix, and the pages named _docs/..._ lie beside it.

A FILE is recognised by its content, and is _profile.jitscope_ unless one is named. Several
files are merged. A PATTERN is a glob on a function's name. Options may stand before or after
operands, up to *--*; but for *record*, *top* and *cover*, all that follows a program's name is that program's. An output named *-* is standard output.

# EXIT STATUS

0 for success, 1 for a failure, and 2 for wrong usage. A command that launches a program exits with
that program's status, and passes its input and output through.

# ENVIRONMENT

*JITSCOPE_PAGER*, *PAGER*
	What shows long output on a terminal. The default is *less*.

*NO_COLOR*
	If it is set, there is no colour unless *--color* asks for it.

*DEBUGINFOD_URLS*
	Servers to ask for missing debug files. Without it, jitscope makes no network request.

*JITSCOPE_COVERAGE*
	The file to which an instrumented program adds its results.

# SEE ALSO

*libjitscope*(3), *perf*(1)
