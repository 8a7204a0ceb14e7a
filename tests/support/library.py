"""libjitscope as its users have it: installed, with programs built against that copy."""

import itertools
import shutil
from pathlib import Path

from support import machine
from support.sandbox import BUILD, ROOT, SANITIZED

# What a program needs in order to link the library of this build.
SANITIZE = ["-fsanitize=address,undefined"] if SANITIZED else []

# Who calls whom in sums.calc. Its functions keep taking each other's addresses, so a wrong name
# shows as a call that is not here.
CALLS = {
    ("main", "fib"),
    ("fib", "fib"),
    ("main", "pyramids"),
    ("pyramids", "pyramids"),
    ("pyramids", "squares"),
    ("squares", "squares"),
    ("squares", "square"),
}
GENERATED = {callee for _, callee in CALLS}


def is_misnamed(stack):
    # The generated main and calc's own are told apart by their modules.
    names = [frame.split(" (")[0] for frame in stack]
    pairs = [(a, b) for a, b in itertools.pairwise(names) if b in GENERATED or a in GENERATED]
    return any(pair not in CALLS and not "".join(pair).count("[") for pair in pairs)


class Library:
    def __init__(self, toolbox):
        self.toolbox = toolbox
        self.prefix = toolbox.folder / "library"
        machine.build(
            "cmake", "--install", BUILD, "--component", "library", "--prefix", self.prefix
        )
        self.shared = next(self.prefix.glob("lib*/**/libjitscope.so"))
        self.folder = self.shared.parent
        self.archive = self.folder / "libjitscope.a"
        self.env = {"LD_LIBRARY_PATH": str(self.folder)}
        self.sums = Path(shutil.copy(ROOT / "examples/calc/sums.calc", self.prefix))

    def compile(self, source, *flags, static=False, **options):
        """Builds a file of tests/programs/library."""
        link = [self.archive] if static else [self.shared, f"-Wl,-rpath,{self.folder}"]
        return self.toolbox.compile(Path("library", source), *link, *flags, *SANITIZE, **options)

    def example(self, name):
        """A built example, where the plain user can reach it. Run it with `env=self.env`."""
        copy = self.prefix / name
        return copy if copy.exists() else Path(shutil.copy(BUILD / "examples" / name, copy))

    def calc(self, *options):
        """The command that runs sums.calc."""
        # The leak check at exit runs on a bare clone(), whose stack has no root to reach.
        prefix = ["env", "ASAN_OPTIONS=detect_leaks=0"] if SANITIZED else []
        return [*prefix, self.example("calc"), *options, self.sums, 12]
