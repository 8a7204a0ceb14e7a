"""
Debian's arm64 kernel and packages, unpacked under $JITSCOPE_TOOLS for every checkout to share.
apt runs with a state folder of its own, so the host's packages and architectures stay as they are.
"""

import compileall
import fcntl
import getpass
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
HOME = Path(os.environ["JITSCOPE_TOOLS"]) / "arm64"
SYSROOT = HOME / "sysroot"
DISK = HOME / "disk.ext4"
# The kernel may be that of another release of Debian, such as bullseye's 5.10.
KERNEL_SUITE = os.environ.get("JITSCOPE_KERNEL", "")
BOOT = HOME / KERNEL_SUITE
KERNEL = BOOT / "vmlinuz"
INITRD = BOOT / "initrd"

MODULES = ["virtio_mmio", "virtio_blk", "virtio_console", "crc32c_generic", "ext4"]
MODULES += ["9pnet_virtio", "9p"]
UNUSED = ["./usr/share/doc", "./usr/share/man", "./usr/share/locale", "./usr/share/perl"]

# What the packages' own scripts would have made.
LINKS = {
    "usr/bin/java": "../lib/jvm/java-17-openjdk-arm64/bin/java",
    "usr/bin/awk": "busybox",
}
FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n",
    "etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "etc/hosts": "127.0.0.1 localhost\n",
}

# It only reaches the disk and the checkout; the rest of the boot is in the file `init`.
FIRST_INIT = """#!/busybox sh
for module in /*.ko; do /busybox insmod $module; done
/busybox mkdir -p /dev /disk
/busybox mount -t devtmpfs dev /dev
/busybox mount -t ext4 -o noatime /dev/vda /disk
/busybox mkdir -p /disk/job
/busybox mount -t 9p -o trans=virtio job /disk/job
exec /busybox switch_root /disk /bin/sh /job/init
"""


def wanted_packages() -> set[str]:
    wanted = set()
    for line in (CHECKOUT / "tools/packages.txt").read_text().splitlines():
        group, *packages = line.split()
        if group == "guest":
            wanted.update(packages)
        elif group == "build":
            wanted.update(name for name in packages if name.endswith("-dev"))
    return wanted


def apt(program: str, *arguments: str, home: Path = HOME) -> str:
    for folder in ("lists/partial", "archives/partial"):
        (home / "apt" / folder).mkdir(parents=True, exist_ok=True)
    settings = {
        "Dir::State": home / "apt",
        "Dir::State::status": os.devnull,
        "Dir::Cache": home / "apt",
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "APT::Install-Recommends": "false",
        "APT::Sandbox::User": getpass.getuser(),
        "Acquire::Languages": "none",
    }
    if home != HOME:
        settings |= {"Dir::Etc::SourceList": home / "sources.list", "Dir::Etc::SourceParts": "-"}
    # The host's hooks would clean or refresh the host's own caches.
    hooks = ["APT::Update::Post-Invoke", "APT::Update::Post-Invoke-Success"]
    configuration = home / "apt/apt.conf"
    configuration.write_text("".join(f"#clear {hook};\n" for hook in hooks))
    options = [f"-o{name}={value}" for name, value in settings.items()]
    command = [program, "-qq", "-c", str(configuration), *options, *arguments]
    return subprocess.check_output(command, cwd=home / "apt", text=True)


def unpack(package: Path, folder: Path, *options: str) -> None:
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as deb:
        command = ["tar", "-xC", str(folder), "--keep-directory-symlink", *options]
        subprocess.run(command, stdin=deb.stdout, check=True)


def load_order(name: str, modules: dict[str, Path]) -> list[Path]:
    """A kernel module, after those that it needs. One that is built in has no file."""
    if name not in modules:
        return []
    (needs,) = re.findall(rb"\0depends=([^\0]*)", modules[name].read_bytes())
    earlier = [load_order(need, modules) for need in needs.decode().split(",")]
    return [*(path for paths in earlier for path in paths), modules[name]]


def fetch_kernel() -> None:
    BOOT.mkdir(exist_ok=True)
    if KERNEL_SUITE:
        query = ["indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"]
        mirror = apt("apt-get", *query).split()[0]
        key = "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"
        (BOOT / "sources.list").write_text(f"deb [{key}] {mirror} {KERNEL_SUITE} main\n")
        apt("apt-get", "update", home=BOOT)
    depends = apt("apt-cache", "depends", "linux-image-arm64", home=BOOT)
    (name,) = re.findall(r"Depends: (linux-image\S+)", depends)
    apt("apt-get", "download", name, home=BOOT)
    (package,) = (BOOT / "apt").glob(f"{name}_*.deb")
    with tempfile.TemporaryDirectory(dir=HOME) as scratch:
        unpack(package, Path(scratch))
        modules = {path.stem: path for path in Path(scratch).rglob("*.ko")}
        needed = dict.fromkeys(path for name in MODULES for path in load_order(name, modules))
        (BOOT / "boot").mkdir(exist_ok=True)
        for number, path in enumerate(needed):
            shutil.copy(path, BOOT / f"boot/{number:02}.ko")
        shutil.copy(next(Path(scratch).glob("boot/vmlinuz-*")), KERNEL)
    package.unlink()


def make_initrd() -> None:
    boot = BOOT / "boot"
    shutil.copy(SYSROOT / "bin/busybox", boot)
    (boot / "init").write_text(FIRST_INIT)
    (boot / "init").chmod(0o755)
    names = "\n".join(os.listdir(boot)).encode()
    command = ["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0"]
    INITRD.write_bytes(subprocess.check_output(command, input=names, cwd=boot))


def complete_sysroot() -> None:
    # The cross linker follows links on the host, where an absolute one leads out of the sysroot.
    for link in (SYSROOT / "usr/lib/aarch64-linux-gnu").iterdir():
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(SYSROOT / target.relative_to("/"), link.parent))
    for name, destination in LINKS.items():
        (SYSROOT / name).unlink(missing_ok=True)
        (SYSROOT / name).symlink_to(destination)
    for name, text in FILES.items():
        (SYSROOT / name).write_text(text)
    # Bytecode is the same on every processor, and slow to make on an emulated one.
    for folder in (SYSROOT / "usr/lib").glob("python3*"):
        unused = re.compile("/(test|lib2to3|distutils|lexers)/")
        compileall.compile_dir(folder, quiet=2, rx=unused, stripdir=str(SYSROOT), prependdir="/")


def make_disk() -> None:
    fresh = DISK.with_suffix(".new")
    fresh.unlink(missing_ok=True)
    options = ["-q", "-t", "ext4", "-O", "^has_journal,^metadata_csum", "-d", str(SYSROOT)]
    subprocess.run(["/sbin/mke2fs", *options, fresh, "3G"], check=True, stdout=subprocess.DEVNULL)
    fresh.rename(DISK)


def fetch(packages: set[str]) -> None:
    print(f"dev: fetching an arm64 system into {HOME}", file=sys.stderr)
    for folder in ("bin", "sbin", "lib"):
        (SYSROOT / "usr" / folder).mkdir(parents=True, exist_ok=True)
        if not (SYSROOT / folder).is_symlink():
            (SYSROOT / folder).symlink_to(f"usr/{folder}")
    apt("apt-get", "update")
    with ThreadPoolExecutor(1) as pool:
        apt("apt-get", "autoclean")
        apt("apt-get", "install", "--download-only", *packages)
        kernel = None if KERNEL.exists() else pool.submit(fetch_kernel)
        for package in sorted((HOME / "apt/archives").glob("*.deb")):
            unpack(package, SYSROOT, *(f"--exclude={folder}" for folder in UNUSED))
        complete_sysroot()
        make_disk()
        if kernel:
            kernel.result()
    make_initrd()


def ensure() -> None:
    """Fetches whatever tools/packages.txt names and the system lacks."""
    HOME.mkdir(parents=True, exist_ok=True)
    record = HOME / "packages"
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        present = set(record.read_text().split()) if record.exists() else set()
        packages = present | wanted_packages()
        if packages != present:
            fetch(packages)
            record.write_text("\n".join(sorted(packages)))
        elif not INITRD.exists():
            fetch_kernel()
            make_initrd()
