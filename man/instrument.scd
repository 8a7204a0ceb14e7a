Rewrites an ELF program or library, without its source, into a copy that records which blocks run.
Each run adds its results to the file that *JITSCOPE_COVERAGE* names, which *jitscope-report*(1) and
*jitscope-export*(1) read. See _docs/coverage.md_.
