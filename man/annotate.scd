Disassembles the hottest regions of the run, or each compiled version of the functions that match,
with every instruction's samples and source line. The bytes come from the recording, so the program
need not be at hand. _docs/annotate.md_ explains the listing.
