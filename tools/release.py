"""
usage: release.py BUILD OUTPUT [SYSROOT]

Packs a finished build, with every library that it loads, as an archive in the folder OUTPUT.
A cross build also names the system that it was linked against.
"""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

# As in src/base/files/own_program.h.
FOLDER = "libexec/jitscope"
# These are loaded when first used: by us, by a plug-in, or by the C library when a thread exits.
LATE = ["libcapstone.so.?", "libpfm.so.4", "libgcc_s.so.1", "libpthread.so.0", "libdl.so.2"]
LOCALE = "usr/lib/locale/C.utf8/LC_CTYPE"
LINKED_IN = ["libiberty-dev"]


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def setting(build: Path, pattern: str, file: str) -> str:
    (path,) = build.glob(file)
    (value,) = re.findall(pattern, path.read_text())
    return str(value)


def find_libraries(program: Path, folder: Path) -> dict[str, Path]:
    """By the name that each is loaded under."""
    pending = [next(folder.glob(pattern)).name for pattern in LATE] + needed_by(program)
    found: dict[str, Path] = {}
    for name in pending:
        if name not in found:
            found[name] = (folder / name).resolve(strict=True)
            pending += needed_by(found[name])
    return found


def needed_by(file: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", file))


def write_licences(names: list[str], folder: Path) -> None:
    """Both architectures have the same packages, so the host's database serves for either."""
    multiarch = run("gcc", "-print-multiarch").strip()
    owners = run("dpkg-query", "--search", *(f"*/lib/{multiarch}/{name}" for name in names))
    packages = sorted({line.split(":")[0] for line in owners.splitlines()} | set(LINKED_IN))
    folder.mkdir()
    for package in packages:
        text = Path(f"/usr/share/doc/{package}/copyright").read_text()
        (folder / package).write_text(text)
        for name in re.findall(r"common-licenses/([\w.-]*\w)", text):
            if (common := Path("/usr/share/common-licenses", name)).exists():
                shutil.copy(common, folder)
    columns = "${Package}\t${source:Package}\t${source:Version}\n"
    (folder / "README").write_text(
        f"The libraries in {FOLDER} are Debian's, unchanged, and you may replace them.\n"
        "Each file here is the licence of a package, or a text that one refers to. The source of\n"
        "each is at https://snapshot.debian.org/package/SOURCE/VERSION/.\n\n"
        "PACKAGE\tSOURCE\tVERSION\n" + run("dpkg-query", "--show", f"-f{columns}", *packages)
    )


def add_runtime(top: Path, build: Path, sysroot: Path, architecture: str) -> None:
    folder = top / FOLDER
    folder.mkdir(parents=True)
    program = (top / "bin/jitscope").rename(folder / "program")
    strip = setting(build, r"CMAKE_STRIP:\w+=(.*)", "CMakeCache.txt")
    run(strip, "-o", top / "bin/jitscope", build / "launcher")
    libraries = find_libraries(program, sysroot / f"usr/lib/{architecture}-linux-gnu")
    for name, path in libraries.items():
        shutil.copy(path, folder / ("jitscope" if name.startswith("ld-linux") else name))
    (folder / "C.utf8").mkdir()
    shutil.copy(sysroot / LOCALE, folder / "C.utf8")
    names = [name for name in libraries if not name.startswith("ld-linux")]
    write_licences(names, top / "share/doc/jitscope/licences")


def for_anyone(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member


def main(build: Path, output: Path, sysroot: Path = Path("/")) -> None:
    version = setting(build, r"CMAKE_PROJECT_VERSION:\w+=(.*)", "CMakeCache.txt")
    system = "CMakeFiles/[0-9]*/CMakeSystem.cmake"
    architecture = setting(build, r'\(CMAKE_SYSTEM_PROCESSOR "(.*)"', system)
    name = f"jitscope-{version}-linux-{architecture}"
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch, name)
        run("cmake", "--install", build, "--strip", "--prefix", top)
        add_runtime(top, build, sysroot, architecture)
        output.mkdir(exist_ok=True)
        with tarfile.open(output / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
            archive.add(top, name, filter=for_anyone)
    print(output / f"{name}.tar.gz")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
