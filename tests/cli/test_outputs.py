"""An output is what its name says, survives a kill, and tells no secret."""

import gzip
import re
import zlib

import pytest

from support.sandbox import attach, wait_until

FORMATS = ["html", "pprof", "speedscope", "firefox", "callgrind"]


def names(box):
    return sorted(path.name for path in box.folder.iterdir())


def unpack_block(text):
    """A block of the page: base 85 from `(` up, lowest digit first, then the padding."""
    digits = [byte - ord("(") for byte in text[:-1].replace(b"~", b"<")]
    words = (sum(digits[at + i] * 85**i for i in range(5)) for at in range(0, len(digits), 5))
    return zlib.decompressobj().decompress(b"".join(word.to_bytes(4, "little") for word in words))


def plain(path):
    """All that an export holds, unpacked."""
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        return gzip.decompress(data)
    blocks = re.findall(rb'<script type="application/octet-stream" id="[^"]+">([^<]+)<', data)
    return data + b"".join(map(unpack_block, blocks))


def kill_when_sampled(box, pattern, *flags):
    """Returns the recording that is left."""
    script = f"{box.compile('shares.c')} 100 >&2; cat"
    recorder = box.start_jitscope("record", *flags, "--", "sh", "-c", script)
    wait_until(lambda: any(box.folder.glob(pattern)))
    (path,) = box.folder.glob(pattern)
    wait_until(lambda: "sixty" in box.jitscope("report", path, status=None).stdout)
    recorder.kill()
    recorder.wait()
    return path


@pytest.mark.parametrize(
    ("flags", "left"),
    [
        ("-o flames.html", "flames.html.jitscope"),
        ("-o cpu.pb.gz --every 1h", "cpu-*Z.pb.gz.jitscope"),
        ("-o - -f folded", "profile.folded.jitscope"),
    ],
)
def test_a_kill_leaves_the_recording_of_an_export(box, flags, left):
    path = kill_when_sampled(box, left, *flags.split())
    assert names(box) == [path.name]
    assert box.stacks(path).share("main", "sixty") > 0


def test_the_next_run_spares_what_a_kill_left(box):
    box.run("sh", "-c", "echo precious >a.html.jitscope")
    listing = box.jitscope("record", "-o", "a.html", "--", "sh", "-c", "sleep 0.1; ls").stdout
    assert "a.html" not in listing.split()
    assert names(box) == ["a.html", "a.html.jitscope"]
    assert box.path("a.html.jitscope").read_text() == "precious\n"


def test_an_export_that_fails_names_its_recording(box):
    said = box.refusal("record", "-o", "a.html", "--", "mkdir", "a.html")
    assert "the recording is kept in a.html.jitscope" in said
    box.jitscope("info", "a.html.jitscope")


@pytest.fixture(scope="module")
def with_secret(module_box):
    module_box.run("mkdir", "my tools")
    module_box.run("cp", module_box.compile("shares.c"), "my tools/the server")
    module_box.record("my tools/the server", 30, "--password=hunter2")
    module_box.run("cp", "profile.jitscope", "other.jitscope")
    return module_box


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_has_the_arguments_only_if_asked(with_secret, name):
    export = ("export", "profile.jitscope", "other.jitscope", "-f", name, "-o", "out")
    with_secret.jitscope(*export)
    text = plain(with_secret.path("out"))
    assert b"the server" in text and b"hunter2" not in text
    with_secret.jitscope(*export, "--command-line")
    assert b"--password=hunter2" in plain(with_secret.path("out"))


def test_a_comparison_has_the_arguments_of_neither_side(with_secret):
    with_secret.jitscope("diff", "profile.jitscope", "other.jitscope", "-o", "both.html")
    text = plain(with_secret.path("both.html"))
    assert text.count(b'"command":"the server"') == 2 and b"hunter2" not in text


@pytest.mark.parametrize("flags", [[], ["--command-line"]])
def test_a_title_of_an_attached_process_is_not_taken_for_its_name(box, flags):
    program = box.start("db://admin:hunter2@host", executable="cat")
    recorder = attach(box, program)
    program.stdin.close()
    assert recorder.wait(timeout=30) == 0
    box.jitscope("export", "-o", "a.callgrind", *flags)
    (line,) = re.findall("^cmd: (.*)", box.path("a.callgrind").read_text(), re.MULTILINE)
    assert line == ("db://admin:hunter2@host" if flags else "cat")


@pytest.mark.parametrize("flags", [[], ["--command-line"]])
def test_record_exports_the_arguments_only_if_asked(box, flags):
    box.jitscope("record", *flags, "-o", "a.html", "--", "true", "hunter2")
    assert (b"hunter2" in plain(box.path("a.html"))) == bool(flags)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("record -o x.png -- touch ran", "would not be a .png file: record writes a recording"),
        ("record -o x.JFR -- touch ran", ".html"),
        ("record -o x.json -- touch ran", ".speedscope.json"),
        ("record -o x.jitscope.gz -- touch ran", "would not be a .gz file"),
        ("record -o perf.data -- touch ran", "would not be a perf.data file"),
        ("record --every 1 -o x.png -- touch ran", "would not be a .png file"),
        ("export -o x.png", "x.png tells no format that jitscope writes"),
        ("code -o x.html -- touch ran", "code writes text"),
        ("code -o x.json -- touch ran", "--json"),
        ("code -p 11 -p 12", "-p takes one value, and was given '11' and '12'"),
        ("code -p 11,12", "one process id, not several"),
        ("dump f --pid=11 -p12", "run one jitscope for each"),
        ("cover -p 11 -p 12", "-p takes one value"),
        ("record -o a.html -o b.folded -- touch ran", "-o takes one value"),
        ("report -t main -t worker", "-t takes one value"),
        ("report --depth 3 --depth=4", "--depth takes one value"),
    ],
)
def test_arguments_that_would_be_misread_are_refused(box, command, words):
    assert words in box.refusal(*command.split(), status=2)
    assert names(box) == []


def test_what_loses_nothing_is_allowed(box):
    box.jitscope("record", "-F", 99, "-F99", "-q", "-q", "-o", "run.1", "--", "true", "-p1", "-p2")
    box.jitscope("export", "run.1", "-f", "speedscope", "-o", "x.json")
    assert names(box) == ["run.1", "x.json"]
