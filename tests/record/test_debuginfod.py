"""A debug file server that is slow costs names at worst. The server is a mock on loopback."""

import http.server
import re
import signal
import threading

import pytest

from support import machine, perf
from support.sandbox import wait_until

pytestmark = machine.needs("libdebuginfod1")

PATIENT = {"JITSCOPE_DEBUGINFOD_WAIT": "1h"}
HASTY = {"JITSCOPE_DEBUGINFOD_WAIT": "700ms"}


class Server(http.server.ThreadingHTTPServer):
    """Holds every answer until `released` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {}
        self.asked = threading.Event()
        self.released = threading.Event()
        self.env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server_port}"}

    def offer(self, box, name):
        (build_id,) = re.findall(r"Build ID: (\w+)", box.run("readelf", "-n", name).stdout)
        self.files[f"/buildid/{build_id}/debuginfo"] = box.path(name).read_bytes()
        box.path(name).unlink()

    def handle_error(self, request, client_address):
        """A client that has given up is no fault."""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.set()
        self.server.released.wait()
        body = self.server.files.get(self.path)
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def server(box):
    """It has the debug file of ./stripped."""
    server = Server()
    box.run("objcopy", "--only-keep-debug", box.compile("shares.c"), "full.debug")
    box.run("strip", box.compile("shares.c"), "-o", "stripped")
    server.offer(box, "full.debug")
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.released.set()
    server.shutdown()
    server.server_close()


def samples(box):
    run = box.jitscope("export", "-f", "folded", status=None)
    return sum(int(line.split()[-1]) for line in run.stdout.splitlines())


def await_line(process, words):
    while words not in (line := process.stderr.readline()):
        assert line, f"it never said {words!r}"


def record_past_the_end(box, server, *flags):
    """Returns a recorder that waits for the server, since its program has ended."""
    command = ("record", "-F", 2000, *flags, "--", "./stripped", 200)
    recorder = box.start_jitscope(*command, env=server.env | PATIENT)
    await_line(recorder, "fetching")
    return recorder


def test_samples_reach_the_disk_while_the_server_is_silent(box, server):
    program = box.start("./stripped", 600000)
    recorder = box.start_jitscope("record", "-p", program.pid, env=server.env | PATIENT)
    assert server.asked.wait(30)
    wait_until(lambda: samples(box) > 300)
    recorder.terminate()
    assert recorder.wait(timeout=30) == 0
    assert "debug files for stripped" in box.warnings() and "cut short" not in box.warnings()
    assert "were not fetched" in recorder.stderr.read()


def test_a_file_that_arrives_after_the_last_sample_names_every_frame(box, server):
    recorder = record_past_the_end(box, server)
    before = samples(box)
    assert before > 100 and box.stacks().share("sixty") == 0
    server.released.set()
    assert recorder.wait(timeout=30) == 0
    stacks = box.stacks()
    assert stacks.total() == before and stacks.share("main", "sixty") > 30
    assert not any("stripped+0x" in frame for stack in stacks for frame in stack)
    assert "shares.c" in box.jitscope("annotate", "sixty").stdout
    assert box.warnings() == "" and "symbol" not in recorder.stderr.read()


def test_a_file_that_arrives_midway_gives_each_function_one_name(box, server):
    program = box.start("./stripped", 600000)
    recorder = box.start_jitscope("record", "-p", program.pid, env=server.env | PATIENT)
    wait_until(lambda: samples(box) > 50)
    server.released.set()
    wait_until(lambda: box.stacks().share("sixty") > 0)
    named = samples(box)
    wait_until(lambda: samples(box) > named)
    recorder.terminate()
    assert recorder.wait(timeout=30) == 0
    assert box.stacks().share("main") == 100


def test_a_function_that_only_gains_lines_stays_one_version(box, server):
    box.run("strip", "-g", box.compile("shares.c"), "-o", "stripped")
    recorder = record_past_the_end(box, server)
    server.released.set()
    assert recorder.wait(timeout=30) == 0
    for files in (["profile.jitscope"], ["profile.jitscope", "copy.jitscope"]):
        box.run("cp", "profile.jitscope", "copy.jitscope")
        listing = box.jitscope("annotate", *files, "sixty").stdout
        assert "shares.c" in listing and not re.search(r"version \d of", listing)
    for name in ("html", "pprof", "firefox", "callgrind", "speedscope"):
        box.jitscope("export", "-f", name, "-o", "out")


def test_a_focus_waits_for_the_names(box, server):
    recorder = record_past_the_end(box, server, "--focus", "sixty")
    server.released.set()
    assert recorder.wait(timeout=30) == 0
    stacks = box.stacks()
    assert stacks.total() > 50 and stacks.share("sixty") == 100
    assert f"the focus kept {stacks.total()}\n" in recorder.stderr.read()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_wait_and_the_export_is_written(box, server, number):
    recorder = record_past_the_end(box, server, "-o", "out.folded")
    recorder.send_signal(number)
    assert recorder.wait(timeout=30) == 0
    assert "stripped+0x" in box.path("out.folded").read_text()
    assert "were not fetched" in recorder.stderr.read()
    wait_until(lambda: not any(box.folder.glob(".cache/*/*/debuginfo*")))


@pytest.mark.parametrize(
    "command",
    ["record -- ./stripped 50", "stack PID", "cover -- ./stripped 1", "report perf.data"],
)
def test_every_command_gives_up_at_the_budget_and_else_gets_the_names(box, server, command):
    if "PID" in command:
        program = box.start("./stripped", 600000)
        program.stdout.readline()
        command = command.replace("PID", str(program.pid))
    if "perf.data" in command:
        perf.record(box, "--", "./stripped", 50)
    said = box.jitscope(*command.split(), env=server.env | HASTY).stderr
    assert "fetching" in said and said.count("were not fetched") == 1 and "stripped" in said

    server.released.set()
    run = box.jitscope(*command.split(), env=server.env | PATIENT)
    assert "not fetched" not in run.stderr
    shown = box.jitscope("report").stdout if "--" in command else run.stdout
    assert ("main" if "stack" in command else "sixty") in shown


def test_a_server_that_is_down_is_named_as_the_cause(box, server):
    server.shutdown()
    server.socket.close()
    said = box.jitscope("record", "--", "./stripped", 50, env=server.env | PATIENT).stderr
    assert "Connection refused; check DEBUGINFOD_URLS" in said


def test_a_debug_link_to_a_pipe_is_passed_over(box):
    box.run("objcopy", "--only-keep-debug", box.compile("shares.c"), "link.debug")
    box.run("objcopy", "-S", "--add-gnu-debuglink=link.debug", box.compile("shares.c"), "linked")
    box.run("sh", "-c", "mkdir .debug; mv link.debug .debug; mkfifo link.debug")
    assert box.record("./linked", 50).share("main", "sixty") > 0
