"""The JDKs, the Java test programs, and a real job for javac."""

import os
import shutil
import zipfile
from functools import cache
from pathlib import Path

import pytest

from support import machine
from support.sandbox import PROGRAMS, TOOLS

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[machine.ARCH]
SOURCES = Path("/usr/lib/jvm/openjdk-17/src.zip")
HOMES = {
    8: TOOLS / "jdk8",
    11: TOOLS / "jdk11/lib/jvm",
    17: Path(f"/usr/lib/jvm/java-17-openjdk-{ARCHITECTURE}"),
    21: TOOLS / "jdk21/lib/jvm",
    24: TOOLS / "jdk24/lib/jvm",
    25: TOOLS / "jdk25/lib/jvm",
    26: TOOLS / "jdk26/lib/jvm",
    27: TOOLS / "jdk27/lib/jvm",
}
FOR_JDK_8 = (
    "Counted",
    "Allocates",
    "BriefThreads",
    "Contends",
    "Churn",
    "Edited",
    "Known",
    "Planted",
    "Server",
    "Work",
)
BUILD_JDK = Path(os.environ.get("JITSCOPE_HOST_JDK", HOMES[17]))


def home(version):
    if not HOMES[version].exists():
        pytest.skip(f"JDK {version} is not installed; ./dev runtimes installs it")
    return HOMES[version]


def altered_jdk(box, version):
    """A JDK of links, except for its launcher and its libjvm.so, which may be changed."""
    jdk = box.path("jdk")
    shutil.copytree(
        home(version),
        jdk,
        copy_function=os.symlink,
        ignore_dangling_symlinks=True,
        ignore=shutil.ignore_patterns("src.zip", "docs"),
    )
    for name in ("bin/java", "lib/libjli.so", "lib/server/libjvm.so"):
        (jdk / name).unlink()
        shutil.copyfile(home(version) / name, jdk / name)
        (jdk / name).chmod(0o755)
    return jdk


@cache
def classes(toolbox, sources=PROGRAMS / "java", release=17):
    """A folder of Java programs, compiled once for every JDK from that release on."""
    output = toolbox.folder / f"{sources.name}-classes-{release}"
    javac = [
        BUILD_JDK / "bin/javac",
        "-J-XX:TieredStopAtLevel=1",
        "--release",
        str(release),
        "-d",
        output,
    ]
    files = [path for path in sources.glob("*.java") if release > 8 or path.stem in FOR_JDK_8]
    machine.build(*javac, *files)
    return output


def java(box, version, *arguments):
    folder = classes(box.toolbox) if version >= 17 else classes(box.toolbox, release=8)
    return [home(version) / "bin/java", "-cp", folder, *arguments]


def library(box, source):
    include = BUILD_JDK / "include"
    return box.compile(f"java/{source}", "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux")


def javac_on_itself(box, version, packages):
    """The command that compiles some packages of JDK 17's javac, which older ones cannot."""
    if version < 17:
        return [home(version) / "bin/javac", write_streams(box.folder, 400)]
    prefixes = tuple(f"jdk.compiler/com/sun/tools/javac/{package}/" for package in packages)
    with zipfile.ZipFile(SOURCES) as archive:
        files = [name for name in archive.namelist() if name.startswith(prefixes)]
        archive.extractall(box.folder, files)
    against_17 = ["-source", 17, "-target", 17, "--system", HOMES[17]]
    patch = ["--patch-module", "jdk.compiler=jdk.compiler"]
    return [home(version) / "bin/javac", "-nowarn", *against_17, *patch, "-d", "out", *files]


def write_streams(folder, count):
    """A class of so many methods, each with streams and lambdas that make javac infer types."""
    methods = (
        f"""static Map<Integer, List<String>> m{n}(List<String> words) {{
            return words.stream().filter(w -> w.length() > {n % 7}).map(w -> w + {n})
                .collect(Collectors.groupingBy(String::length));
        }}"""
        for n in range(count)
    )
    source = folder / "Streams.java"
    source.write_text(
        f"import java.util.*; import java.util.stream.*; class Streams {{ {' '.join(methods)} }}"
    )
    return source
