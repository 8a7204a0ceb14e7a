Converts a profile. *html* is one self-contained page with a flame graph, a timeline, source and
assembly, which _docs/page.md_ describes. The other formats are for other tools:
see _docs/formats.md_.

An export names the program, and gives its arguments only with *--command-line*.
