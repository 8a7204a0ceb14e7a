Prints what was recorded, at what rate, and how much was lost, truncated or guessed.
_docs/recording.md_ explains each count.
