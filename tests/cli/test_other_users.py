"""Root profiles a plain user's program, whose files it cannot trust."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from support import perf
from support.editing import Program
from support.sandbox import IS_ROOT, PROGRAMS, wait_until

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="needs root and a second user")

AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
STRANGER = 12345


@pytest.fixture
def secret(box):
    """A file that only root may touch, alone in its folder. It must be so at the end."""
    path = box.path("roots") / "secret"
    path.parent.mkdir(mode=0o700)
    path.write_text("1000 7fffffff0000 secret\n")
    box.path("in.folded").write_text("main 1\n")
    yield path
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "1000 7fffffff0000 secret\n"


@pytest.fixture
def toy(box):
    """A running JIT of the plain user's, with a dump."""
    process = box.start(box.compile("perf_files/toy_jit.c"), "lasting_dump")
    assert (int(process.stdout.readline()), process.stdout.readline()) == (process.pid, "ready\n")
    yield process
    Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)


def names_in(box, process):
    """What root finds, and its warnings."""
    run = box.jitscope("record", "-F", 4000, "-d", 0.1, "-p", process.pid, root=True)
    return {frame for stack in box.stacks(root=True) for frame in stack}, run.stderr


@pytest.mark.parametrize(
    "command",
    [
        "record -o file-link -- true",
        "record -o folder-link/new -- true",
        "record -o dangling-link -- true",
        "record -o pipe -- true",
        "record --every 1s -o folder-link/new.jitscope -- true",
        "export in.folded -f folded -o file-link",
        "instrument /bin/true -o file-link",
        "cover -o file-link -- true",
    ],
)
def test_nothing_is_written_through_the_users_links(box, secret, command):
    links = "ln -s roots/secret file-link; ln -s roots folder-link; ln -s roots/new dangling-link"
    box.run("sh", "-c", f"{links}; mkfifo pipe")
    assert "another user" in box.refusal(*command.split(), root=True)


def test_no_folder_is_made_through_the_users_link(box, secret):
    program = Program(box, [box.compile("editing/edited.c")])
    box.run("ln", "-s", "roots", "link")
    command = ("dump", "-p", program.pid, "mix", "--all", "-o")
    assert "another user" in box.refusal(*command, "link/new", root=True)
    box.jitscope(*command, "made/new", root=True)
    assert len(list(box.path("made/new").iterdir())) == 1


def test_an_instrumented_program_adds_nothing_through_the_users_link(box, secret):
    box.jitscope("instrument", box.compile("shares.c"), "-o", "covered", root=True)
    box.run("ln", "-s", "roots/new", "coverage.jitscope")
    assert "another user's link" in box.run("./covered", 1, root=True).stderr


def test_ones_own_links_and_the_systems_are_followed(box):
    box.path("in.folded").write_text("main 1\n")
    box.run("sh", "-c", "mkdir real; ln -s real folder; ln -s ../folder/a real/link")
    box.jitscope("export", "in.folded", "-f", "folded", "-o", "folder/link")
    assert box.path("real/a").read_text() == "main 1\n" and box.path("real/link").is_symlink()
    run = box.jitscope("export", "in.folded", "-f", "folded", "-o", "/dev/stdout", root=True)
    assert run.stdout == "main 1\n"


def test_a_dump_counts_only_while_it_is_the_users(box, toy):
    assert "first" in names_in(box, toy)[0]
    os.chown(box.path(f"jit-{toy.pid}.dump"), STRANGER, STRANGER)
    names, said = names_in(box, toy)
    assert "first" not in names and "belongs to another user" in said


@pytest.mark.parametrize("kind", ["link", "hard link", "stranger's"])
def test_a_map_that_is_not_the_users_is_neither_read_nor_removed(box, secret, toy, kind):
    box.path(f"jit-{toy.pid}.dump").write_bytes(b"")
    path = Path(f"/tmp/perf-{toy.pid}.map")
    if kind == "link":
        box.run("ln", "-s", secret, path)
    elif kind == "hard link":
        path.hardlink_to(secret)
    else:
        os.chown(shutil.copy(secret, path), STRANGER, STRANGER)
    names, said = names_in(box, toy)
    assert "secret" not in names and "was ignored" in said and os.path.lexists(path)


def perf_names(box):
    """What root finds in the perf.data, and its warnings."""
    stacks = box.stacks("perf.data", root=True)
    return {frame for stack in stacks for frame in stack}, box.warnings("perf.data", root=True)


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_perf_data_leads_only_to_files_of_its_owner_or_ours(box, kind):
    toy = box.compile("perf_files/toy_jit.c")
    pid = int(perf.record(box, "--", toy, "reuse", kind).stdout)
    path = box.path(f"perf-{pid}.map" if kind == "map" else f"jit-{pid}.dump")
    if kind == "map":
        shutil.move(f"/tmp/{path.name}", path)
        shutil.chown(path, box.user)
    assert "second" in perf_names(box)[0]

    os.chown(path, STRANGER, STRANGER)
    names, said = perf_names(box)
    assert "second" not in names and f"{path.name} belongs to another user" in said
    assert "missing" not in said

    path.symlink_to(shutil.copy(path.rename(box.path("strangers")), box.path("roots")))
    names, said = perf_names(box)
    assert "second" not in names and f"{path.name} is a link" in said

    box.path("roots").replace(path)
    assert "second" in perf_names(box)[0]


def test_roots_perf_data_leads_to_the_users_dump_while_the_program_runs(box, toy):
    perf.attach(box, toy.pid, root=True)
    assert "first" in perf_names(box)[0]
    toy.kill()
    toy.wait()
    names, said = perf_names(box)
    assert "first" not in names and "put a copy of your own beside the perf.data" in said


def test_node_under_another_user_is_named_and_tidied_without_following_links(box, secret):
    script = """
        const map = `/tmp/perf-${process.pid}.map`;
        (function spin() { for (const end = Date.now() + 200; Date.now() < end; ); })();
        console.log(map);
        fs.readFileSync(0);
        fs.unlinkSync(map);
        for (const name of fs.readdirSync(".")) if (name.startsWith("jit-")) fs.unlinkSync(name);
        for (const name of [map, `isolate-0x1-${process.pid}-v8.log`, `jit-${process.pid}.dump`])
            fs.symlinkSync(process.argv[1], name);"""
    command = ("--runtime-option=node.flags=all", "--", *AS_NOBODY, "node", "-e", script, secret)
    recorder = box.start_jitscope("record", *command, root=True)
    path = Path(recorder.stdout.readline().strip())
    descriptors = Path(f"/proc/{recorder.pid}/fd")
    wait_until(lambda: str(path) in box.run("ls", "-l", descriptors, root=True, status=None).stdout)
    said = recorder.communicate()[1]
    path.unlink()
    assert recorder.returncode == 0, said
    assert box.stacks(root=True).through("spin*")


def test_all_that_is_written_is_private_whatever_the_umask(box, toy):
    box.path("tmp").mkdir()
    options = {"root": True, "umask": 0, "env": {"TMPDIR": str(box.path("tmp"))}}
    listing = box.jitscope("record", "--", "sh", "-c", "stat -c %a tmp/*", **options).stdout
    assert listing == "700\n"
    for command in (
        f"record -d 0.05 -p {toy.pid} -o new.jitscope",
        f"record -d 0.05 -p {toy.pid} --every 1s -o new.pb.gz",
        "export new.jitscope -o new.html",
        "dump new.jitscope first --all -o new",
        "cover -o new.coverage -- true",
    ):
        box.jitscope(*command.split(), **options)
    made = [*box.folder.glob("new*"), *box.path("new").iterdir()]
    assert len(made) == 6 and not [
        path for path in made if stat.S_IMODE(path.stat().st_mode) & 0o77
    ]
    assert not list(box.path("tmp").iterdir())


PRIVATE = "only root may read this"


@pytest.fixture
def pointing(box):
    """The plain user's program, whose debug information names a file of root's as its source."""
    source = box.copy("shares.c")
    box.run("sh", "-c", "mkdir own; cp shares.c own")
    flags = [f"-I{box.folder}", "-O2", "-g", "-pthread", "-D_GNU_SOURCE"]
    for header in PROGRAMS.glob("*.h"):
        box.copy(header)
    box.run("gcc", *flags, source, "-o", "pointing")
    box.run("gcc", *flags, box.path("own/shares.c"), "-o", "honest")
    source.write_text(f"{PRIVATE}\n" * 500)
    source.chmod(0o640)
    return box.path("pointing")


@pytest.mark.parametrize("how", ["attached", "launched", "users-own", "merged"])
def test_root_shows_no_source_that_the_user_could_not_read(box, pointing, how):
    files = ["profile.jitscope"]
    if how == "attached":
        process = box.start(pointing, 600000)
        process.stdout.readline()
        box.jitscope("record", "-F", 4000, "-d", 0.5, "-p", process.pid, root=True)
    elif how == "users-own":
        box.jitscope("record", "--", pointing, 50)
    else:
        box.jitscope("record", "--", *AS_NOBODY, pointing, 50, root=True)
    if how == "merged":
        box.jitscope("record", "-o", "first.jitscope", "--", "true", root=True)
        files.insert(0, "first.jitscope")
    for view in (["annotate"], ["annotate", "--json"], ["annotate", "--source-path", "."]):
        shown = box.jitscope(*view, *files, "sixty", root=True).stdout
        assert "shares.c" in shown and PRIVATE not in shown


def test_root_still_shows_the_users_source_and_its_own(box, pointing):
    box.run("chmod", "700", "own")
    box.jitscope("record", "--", *AS_NOBODY, "./honest", 50, root=True)
    assert "shares.c:10  }" in box.jitscope("annotate", "sixty", root=True).stdout
    box.jitscope("record", "--", pointing, 50, root=True)
    assert PRIVATE in box.jitscope("annotate", "sixty", root=True).stdout


def test_coverage_and_dumps_show_no_source_that_the_user_could_not_read(box, pointing):
    box.jitscope("cover", "--", *AS_NOBODY, pointing, 1, root=True)
    box.jitscope("cover", "-o", "users.jitscope", "--", pointing, 1)
    for name in ("coverage.jitscope", "users.jitscope"):
        shown = box.jitscope("export", name, "-f", "html", root=True).stdout
        assert "shares.c" in shown and PRIVATE not in shown
    process = box.start(pointing, 600000)
    process.stdout.readline()
    assert PRIVATE not in box.jitscope("dump", "-p", process.pid, "sixty", root=True).stdout


@pytest.mark.parametrize(("mode", "is_named"), [(0o600, False), (0o644, True)])
def test_a_debug_link_is_followed_with_the_users_rights(box, mode, is_named):
    program = box.compile("shares.c")
    box.run("objcopy", "--only-keep-debug", program, "roots.debug", root=True)
    box.run("objcopy", "-S", "--add-gnu-debuglink=roots.debug", program, "linked")
    box.path("roots.debug").chmod(mode)
    stacks = box.record(*AS_NOBODY, "./linked", 50, root=True)
    assert (stacks.share("sixty") > 0) == is_named
