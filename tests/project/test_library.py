"""libjitscope inside a process, and as a package."""

import re
import subprocess

import pytest

from support import machine
from support.library import SANITIZE
from support.sandbox import ROOT, SANITIZED

plain_build_only = pytest.mark.skipif(SANITIZED, reason="the sanitizers' runtime rules this out")


@pytest.fixture(params=["system libgcc", "newest libgcc"])
def libgcc(request, optional_runtime):
    """The environment that picks one."""
    if request.param == "system libgcc":
        return {}
    return {"LD_LIBRARY_PATH": str(optional_runtime("libgcc/lib"))}


@pytest.mark.arm64
@pytest.mark.parametrize("static", [False, True])
def test_exceptions_and_backtraces_cross_without_telling_libgcc(box, library, libgcc, static):
    program = library.compile("throws.cpp", static=static)
    assert box.run(program, env=libgcc).stdout == "mirrored 0\n"


@plain_build_only
@pytest.mark.parametrize(
    ("flags", "static"),
    [
        (["-static-libgcc", "-static-libstdc++"], False),
        (["-static-libgcc", "-static-libstdc++"], True),
        (["-static"], True),
    ],
)
def test_static_libgcc(box, library, flags, static):
    box.run(library.compile("throws.cpp", *flags, static=static))


@plain_build_only
@pytest.mark.parametrize("unwinder", ["libunwind.so.1", "libunwind.a"])
@pytest.mark.parametrize("static", [False, True])
@machine.needs("libunwind-14-dev")
def test_llvm_libunwind(box, library, unwinder, static):
    # Taken whole, or the linker would leave to libgcc what the program itself does not call.
    flags = ["-Wl,--no-as-needed,--whole-archive", f"-l:{unwinder}", "-Wl,--no-whole-archive"]
    run = box.run(library.compile("throws.cpp", *flags, static=static))
    # In the program, its _Unwind_Find_FDE() hides ours from the libgcc that backtrace() loads.
    count = 2 if unwinder.endswith(".a") else 1
    assert (run.stdout, run.stderr) == (f"mirrored {count}\n", "")


@pytest.mark.parametrize("static", [False, True])
def test_late_dlopen(box, library, libgcc, static):
    loaded = library.compile("throws.cpp", "-shared", "-fPIC", static=static)
    host = box.compile("library/host.c", *SANITIZE)
    assert box.run(host, loaded, env=libgcc).stdout == "mirrored 1\n"


@plain_build_only
def test_a_library_with_its_own_libgcc(box, library):
    private = ["-static-libgcc", "-static-libstdc++", "-Wl,--exclude-libs,ALL", "-DPRIVATE_LIBGCC"]
    loaded = library.compile("throws.cpp", "-shared", "-fPIC", *private)
    box.run(box.compile("library/host.c"), loaded)


@pytest.mark.arm64
def test_registered_rules_can_catch(box, library, libgcc):
    assert box.run(library.compile("catches.cpp"), env=libgcc).stdout == "cleaned up, caught 7\n"


@plain_build_only
def test_a_system_without_a_shared_libgcc(box, library):
    box.path("libgcc_s.so.1").write_text("not a library")
    program = library.compile("catches.cpp", "-static-libgcc", "-static-libstdc++")
    env = {"LD_LIBRARY_PATH": str(box.folder)}
    assert box.run(program, env=env).stdout == "cleaned up, caught 7\n"


@pytest.mark.arm64
def test_frame_steps_are_right_at_every_instruction(box, library, libgcc):
    stops = {"x86_64": 27, "aarch64": 24}[machine.ARCH]
    program = library.compile(f"every_step_{machine.ARCH}.c")
    assert box.run(program, env=libgcc).stdout == f"{stops} of {stops}\n"


@plain_build_only
def test_endless_churn_needs_no_system_call_and_no_more_memory(box, library):
    box.run(library.compile("quiet_churn.c"))


def test_threads_and_signal_handlers(box, library):
    assert box.run(library.compile("stress.cpp")).stdout == "done\n"


@plain_build_only
@machine.needs("libtsan2")
def test_threads_and_signal_handlers_under_thread_sanitizer(box):
    sources = [
        *ROOT.glob("lib/*.c"),
        ROOT / "src/base/binary/call_frame.c",
        ROOT / "src/base/binary/cursor.c",
    ]
    flags = ["-O1", "-fsanitize=thread", f"-I{ROOT / 'src'}"]
    program = box.compile("library/stress.cpp", *flags, *sources, "-lstdc++", compiler="gcc")
    # ThreadSanitizer cannot cope with every kernel's random layout.
    result = box.run("setarch", "--addr-no-randomize", program)
    assert (result.stdout, result.stderr) == ("done\n", "")


def test_gdb_sees_names_lines_and_callers(box, library):
    source = "inner(n) = 1 +\n  trace(n);\nouter(n) = inner(n) * 2;\nmain(n) = outer(n);\n"
    box.path("a.calc").write_text(source)
    commands = ["-ex", "break trace", "-ex", "run", "-ex", "backtrace"]
    calc = [library.example("calc"), "a.calc", 1]
    env = {**library.env, "JITSCOPE_GDB": "1"}
    shown = box.run("gdb", "-batch", *commands, "--args", *calc, env=env).stdout
    assert re.findall(r"in (\w+) \(\) at a.calc:(\d)", shown) == [
        ("inner", "2"),
        ("outer", "3"),
        ("main", "4"),
    ]
    assert re.search(r"main \(.*calc/main\.c", shown)


def test_calc_computes_while_it_replaces_code(box, library):
    command = [library.example("calc"), "--seconds", 0.05, "--replace", 10000, library.sums, 15]
    pyramids = sum(k * k for n in range(31) for k in range(n + 1))
    assert box.run(*command, env=library.env).stdout.startswith(f"{610 + pyramids}\nreplaced ")


@pytest.mark.parametrize("engine", ["mcjit", "orc"])
@machine.needs("llvm-dev")
def test_llvm_client_finds_each_function(box, library, engine):
    env = {**library.env, "ASAN_OPTIONS": "detect_leaks=0"}  # LLVM keeps its globals
    output = box.run(library.example("llvm_client"), engine, 20, env=env).stdout.splitlines()
    (fib, start, size), (twice, next_start, next_size) = map(str.split, output[:2])
    assert (fib, twice, output[2]) == ("fib", "twice_fib", "13530")
    assert 0 <= int(next_start, 16) - int(start, 16) - int(size) < 16 < int(size)
    assert int(next_size) > 0


def defined_symbols(*arguments):
    listing = subprocess.check_output(["nm", "--defined-only", "-j", *arguments], text=True)
    return {line.split("@")[0] for line in listing.split() if "odr_asan" not in line}


def test_exports_are_the_header_and_the_manual(library):
    header = (library.prefix / "include/jitscope/jit.h").read_text()
    declared = set(re.findall(r"^(?:int|void) (jitscope_\w+)\(", header, re.MULTILINE))
    protocols = {"_Unwind_Find_FDE", "__jit_debug_descriptor", "__jit_debug_register_code"}
    versions = {"JITSCOPE_0.1", "JITSCOPE_0.2", "GCC_3.0"}
    assert defined_symbols("-D", library.shared) == declared | protocols | versions
    assert defined_symbols("-g", library.archive) == declared | protocols
    manual = (library.prefix / "share/man/man3/libjitscope.3").read_text()
    assert all(name in manual for name in declared)


@plain_build_only
def test_needs_only_libc(library):
    dynamic = subprocess.check_output(["readelf", "-d", library.shared], text=True)
    assert re.findall(r"(NEEDED|SONAME).*\[(.*)\]", dynamic) == [
        ("NEEDED", "libc.so.6"),
        ("SONAME", "libjitscope.so.1"),
    ]


@plain_build_only
def test_pkg_config_and_cmake_find_it(box, library):
    box.path("a.c").write_text(
        "#include <jitscope/jit.h>\n#include <jitscope/registry.h>\n"
        "int main(void) { return jitscope_unregister(0) == 0; }\n"
    )
    env = {**library.env, "PKG_CONFIG_PATH": str(library.folder / "pkgconfig")}
    flags = box.run("pkg-config", "--cflags", "--libs", "jitscope", env=env).stdout.split()
    box.run("gcc", "-std=c11", "-pedantic", "-Wall", "-Werror", "a.c", *flags)
    box.run("./a.out", env=env)

    box.path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nfind_package(jitscope 0.1 REQUIRED)\n"
        "foreach(name jitscope jitscope_static)\n  add_executable(${name} a.c)\n"
        "  target_link_libraries(${name} jitscope::${name})\nendforeach()\n"
    )
    box.run("cmake", "-B", "built", f"-DCMAKE_PREFIX_PATH={library.prefix}")
    box.run("cmake", "--build", "built")
    box.run("built/jitscope")
    box.run("built/jitscope_static")
