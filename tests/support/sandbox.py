"""Runs jitscope as its users do: as a plain user, in a folder of that user's own."""

import json
import os
import pwd
import random
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from support import machine, sanitizers
from support.stacks import Stacks

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JITSCOPE_BUILD", ROOT / "build"))
TOOLS = Path(os.environ.get("JITSCOPE_TOOLS", "/opt/jitscope-tools"))
PROGRAMS = ROOT / "tests" / "programs"
SANITIZER = os.environ.get("JITSCOPE_SANITIZED")
SANITIZED = SANITIZER is not None
IS_ROOT = os.geteuid() == 0
TIMEOUT = 120


class WrongStatus(Exception):
    """Not an AssertionError, so that a crash never passes for a share that was off."""


def public_folder(parent=None):
    """A new folder that the plain user owns, wherever the checkout lies."""
    folder = Path(tempfile.mkdtemp(prefix="jitscope-test-", dir=parent))
    folder.chmod(0o755)
    if IS_ROOT:
        shutil.chown(folder, "nobody")
    return folder


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


def stall(recorder, times, shortest, longest):
    """Stops a recorder again and again, as a crowded machine would. The last two are seconds."""
    chance = random.Random(1)
    for _ in range(times):
        time.sleep(chance.uniform(0, 0.004))
        recorder.send_signal(signal.SIGSTOP)
        time.sleep(chance.uniform(shortest, longest))
        recorder.send_signal(signal.SIGCONT)


def limits(**wanted):
    """Options that start a command under resource limits, as in `limits(nofile=1024)`."""

    def apply():
        for name, value in wanted.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name.upper()}"), (value, value))

    return {"preexec_fn": apply}


def attach(box, process, *flags, **options):
    """Starts recording a process, and returns once samples are being taken."""
    box.path("profile.jitscope").unlink(missing_ok=True)
    rate = () if "-F" in flags else ("-F", 8192)
    recorder = box.start_jitscope("record", *rate, *flags, "-p", process.pid, **options)
    wait_until(lambda: box.path("profile.jitscope").exists() or recorder.poll() is not None)
    return recorder


class Toolbox:
    """jitscope and the test programs, built once and kept where the plain user can run them."""

    def __init__(self):
        self.folder = public_folder(machine.EXCHANGE)
        self.jitscope = Path(shutil.copy(BUILD / "jitscope", self.folder))
        self._built = {}

    def compile(self, source, *flags, compiler=None):
        """Builds a file of tests/programs, optimised and without frame pointers."""
        key = (source, flags, compiler)
        if key not in self._built:
            path = PROGRAMS / source
            output = self.folder / str(len(self._built)) / path.stem
            output.parent.mkdir(exist_ok=True)
            compiler = compiler or ("g++" if path.suffix == ".cpp" else "gcc")
            common = ["-O2", "-g", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE"]
            includes = [f"-I{PROGRAMS}", f"-I{ROOT / 'include'}"]
            machine.build(compiler, *common, *includes, path, *flags, "-o", output)
            self._built[key] = output
        return self._built[key]

    def close(self):
        shutil.rmtree(self.folder)


class Sandbox:
    def __init__(self, toolbox):
        self.toolbox = toolbox
        self.compile = toolbox.compile
        self.folder = public_folder()
        self.user = "nobody"  # whom root runs commands as
        self._started = []

    def path(self, name):
        return self.folder / name

    def copy(self, source):
        """Copies a file, by its path or its name in tests/programs, into the folder."""
        return Path(shutil.copy(PROGRAMS / source, self.folder))

    def _options(self, root=False, env=None, **options):
        options.setdefault("cwd", self.folder)
        options["env"] = {
            "PATH": os.pathsep.join(filter(self._is_public, os.get_exec_path())),
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "G_SLICE": "always-malloc",
            "G_DEBUG": "fatal-criticals",
            **sanitizers.environment(),
            **(env or {}),
        }
        if IS_ROOT and not root:
            nobody = pwd.getpwnam("nobody")
            options.update(user=self.user, group=nobody.pw_gid, extra_groups=[])
        return {"text": True, "errors": "surrogateescape", **options}

    @staticmethod
    def _is_public(folder):
        return not (IS_ROOT and folder.startswith("/root"))

    def run(self, *command, status=0, **options):
        """Runs a command to its end. `status=None` accepts any exit status."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("timeout", TIMEOUT)
        result = subprocess.run(
            list(map(str, command)), capture_output=True, **self._options(**options)
        )
        if status not in (None, result.returncode):
            raise WrongStatus(f"exit {result.returncode}: {result.stderr}")
        return result

    def start(self, *command, **options):
        """Starts a command, with pipes. It is killed at the end of the test if it still runs."""
        for stream in ("stdin", "stdout", "stderr"):
            options.setdefault(stream, subprocess.PIPE)
        process = subprocess.Popen(list(map(str, command)), **self._options(**options))
        self._started.append(process)
        return process

    def jitscope(self, *arguments, **options):
        return self.run(self.toolbox.jitscope, *arguments, **options)

    def start_jitscope(self, *arguments, **options):
        return self.start(self.toolbox.jitscope, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.jitscope(arguments[0], "--json", *arguments[1:], **options).stdout)

    def warnings(self, *files, **options):
        """All that a recording warns of, as one text."""
        return " ".join(self.json("info", *files, **options)["warnings"])

    def refusal(self, *arguments, status=1, **options):
        """Expects a failure that is explained in one line, and returns the line."""
        (line,) = self.jitscope(*arguments, status=status, **options).stderr.splitlines()
        return line

    def stacks(self, *arguments, **options):
        return Stacks.parse(self.jitscope("export", "-f", "folded", *arguments, **options).stdout)

    def record(self, *command, hz=8192, flags=(), **options):
        """Records into profile.jitscope and returns its stacks; `self.recorded` is the run."""
        self.recorded = self.jitscope("record", "-F", hz, *flags, "--", *command, **options)
        return self.stacks(root=options.get("root", False))

    def has_crashed(self):
        """Whether a signal that only faults send has ended something that start() began."""
        faults = (signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGABRT, signal.SIGTRAP)
        return any(process.poll() == -fault for process in self._started for fault in faults)

    def close(self):
        for process in self._started:
            with process:
                process.kill()
        for folder, _, _ in os.walk(self.folder):
            os.chmod(folder, 0o700)
        shutil.rmtree(self.folder)
