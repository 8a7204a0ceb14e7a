"""Folded stacks, and questions about their shares."""

from collections import Counter
from fnmatch import fnmatchcase


def matches(frame, pattern):
    """A frame has its parameter types whenever an overload happened to be sampled too."""
    return frame == pattern or fnmatchcase(frame, pattern) or frame.startswith(f"{pattern}(")


class Stacks(Counter):
    """Counts of samples by stack, a tuple of frames from the root to the leaf."""

    @classmethod
    def parse(cls, text):
        stacks = cls()
        for line in text.splitlines():
            frames, count = line.rsplit(" ", 1)
            stacks[tuple(frames.split(";"))] += int(count)
        return stacks

    def __add__(self, other):
        return Stacks(super().__add__(other))

    def __sub__(self, other):
        return Stacks(super().__sub__(other))

    def where(self, predicate):
        return Stacks({stack: count for stack, count in self.items() if predicate(stack)})

    def through(self, *patterns):
        """The stacks that hold frames matching these globs, in this order."""

        def holds(stack):
            frames = iter(stack)
            return all(any(matches(frame, pattern) for frame in frames) for pattern in patterns)

        return self.where(holds)

    def ending(self, *patterns):
        """The stacks whose innermost frames match these globs exactly."""
        count = len(patterns)
        return self.where(lambda s: len(s) >= count and all(map(matches, s[-count:], patterns)))

    def whole(self):
        return self.where(lambda stack: stack[0] != "[truncated]")

    def unknown(self):
        return self.where(lambda stack: any(frame.startswith("[unknown") for frame in stack))

    def percent(self, part):
        assert self.total() > 0, "no samples"
        return 100 * part.total() / self.total()

    def share(self, *patterns):
        return self.percent(self.through(*patterns))

    def __repr__(self):
        return "\n".join(f"{';'.join(s)[-300:]} {n}" for s, n in self.most_common(8))
