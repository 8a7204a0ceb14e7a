"""Programs that nobody here wrote, each with a few seconds of real work."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Program:
    """Commands are for `sh`, in a folder that has the inputs below. A server runs beside `load`."""

    name: str
    kind: str
    command: str
    prepare: str = ""
    load: str = ""


INPUTS = r"""
unzip -q /usr/lib/jvm/openjdk-17/src.zip 'java.base/java/*'
find java.base -name '*.java' | sort | xargs cat >text
head -c 4M text >short
ffmpeg -v error -f lavfi -i mandelbrot=size=640x360 -t 2 -pix_fmt yuv420p film.y4m
ffmpeg -v error -f lavfi -i anoisesrc=color=pink -t 200 -ac 2 sound.wav
cat >all.cpp <<END
#include <bits/stdc++.h>
int main(int, char **v) { return std::regex_match(v[0], std::regex(v[1])); }
END
cat >factor.smt <<END
(declare-const a (_ BitVec 64)) (declare-const b (_ BitVec 64))
(assert (= (bvmul a b) #x0de0b6b3a7640003))
(assert (bvult a #x00000000ffffffff)) (assert (bvult b #x00000000ffffffff)) (check-sat)
END
(echo 'fn main() {'; seq 40 | sed 's/.*/dbg!(vec![&].sort_by_key(|x| x + &));/'; echo }) >many.rs
"""

SUMS = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000000) "
SUMS += "select i % 1000, sum(i), max(cast(i as text)) from n group by 1 order by 2 limit 1"
GO_SOURCES = "$(go env GOROOT)/src/"
NGINX = "daemon off; pid n.pid; error_log n.log; events {} http { access_log off; gzip on; "
NGINX += "".join(
    f"{kind}_temp_path tmp; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
)
NGINX += "gzip_types *; server { listen 127.0.0.1:18080; root .; } }"
POSTGRES = "$(echo /usr/lib/postgresql/*/bin)"
PGBENCH = f"{POSTGRES}/pgbench -h $PWD"
MATRICES = "import numpy; a = numpy.ones((1200, 1200)); [a @ a for _ in range(20)]"

PROGRAMS = [
    Program("g++", "compiler", "g++ -O1 -c all.cpp"),
    Program("clang++", "compiler", "clang++ -O1 -c all.cpp"),
    Program("go build", "Go", "go build -a strings fmt"),
    Program(
        "gofmt", "Go", f"gofmt -l {GO_SOURCES}net {GO_SOURCES}runtime {GO_SOURCES}go/types || true"
    ),
    Program("fzf", "Go", "for i in 1 2 3 4; do fzf -f 'public static int' <text; done"),
    Program("ripgrep", "Rust", r"rg -c -r '$1' -o '(\w+)\s+\w{6,}' text text text"),
    Program("bat", "Rust", "head -c 1500K text | batcat -l java --color always"),
    Program("x264", "codec", "x264 --quiet --preset slow -o film.264 film.y4m"),
    Program("ffmpeg, VP9", "codec", "ffmpeg -v error -y -i film.y4m -cpu-used 4 film.webm"),
    Program("lame", "codec", "lame --quiet sound.wav sound.mp3"),
    Program("ImageMagick", "codec", "convert -size 1500x1500 plasma: -blur 0x4 -resize 50% p.jpg"),
    Program("xz", "compression", "xz -c short"),
    Program("zstd", "compression", "zstd -c -15 text"),
    Program(
        "OpenSSL, AES-GCM", "cryptography", "openssl speed -seconds 2 -bytes 16384 -evp aes-256-gcm"
    ),
    Program("OpenSSL, public keys", "cryptography", "openssl speed -seconds 1 rsa2048 ecdsap256"),
    Program(
        "OpenSSL, hashes",
        "cryptography",
        "openssl speed -seconds 1 -bytes 16384 sha1 sha256 sha512",
    ),
    Program(
        "GnuPG", "cryptography", "for i in 1 2 3; do gpg --batch -c --passphrase x -o - text; done"
    ),
    Program("NumPy on OpenBLAS", "BLAS", f"/usr/bin/python3 -c '{MATRICES}'"),
    Program("SQLite", "database", f"sqlite3 :memory: '{SUMS}'"),
    Program(
        "PostgreSQL",
        "database",
        f"exec {POSTGRES}/postgres -D db -k $PWD -h '' -F",
        prepare=f"{POSTGRES}/initdb -N db",
        load=f"{PGBENCH} -iq postgres && {PGBENCH} -T 3 postgres",
    ),
    Program(
        "Redis",
        "server",
        "exec redis-server --port 0 --unixsocket r.socket --save ''",
        load="redis-benchmark -s r.socket -P 16 -n 400000 -t set,lpush,zadd,sadd",
    ),
    Program(
        "nginx",
        "server",
        "exec nginx -p $PWD -e n.log -c n.conf",
        prepare=f"echo '{NGINX}' >n.conf; head -c 20K text >page",
        load="wrk -d 3 -t 1 -H 'Accept-Encoding: gzip' http://127.0.0.1:18080/page",
    ),
    Program(
        "Clojure", "JVM", 'clojure -e \'(count (frequencies (re-seq #"\\w+" (slurp "text"))))\''
    ),
    Program(
        "Groovy",
        "JVM",
        "groovy -e 'print new File(\"short\").text.tokenize().countBy { it }.size()'",
    ),
    Program("BusyBox awk", "static", "busybox awk '{ for (i = 1; i <= NF; i++) n[$i]++ }' text"),
    Program(
        "git",
        "tool",
        "git init -q tree && git -C tree --work-tree=../java.base add . && git -C tree gc -q",
    ),
    Program(
        "jq",
        "tool",
        "jq -n '[range(500000) | {a: (. % 977), b: tostring}] | group_by(.a) | length'",
    ),
    Program(
        "Ghostscript",
        "tool",
        "gs -q -o p.png -sDEVICE=png16m -r300 bash.ps",
        prepare="man -Tps dash >bash.ps",
    ),
    Program("Z3", "solver", "z3 -T:3 factor.smt || true"),
    Program(
        "ocamlopt",
        "OCaml",
        "ocamlopt -c many.ml",
        prepare="seq 3000 | sed 's/.*/let f& l = List.map (fun x -> x + &) l/' >many.ml",
    ),
    Program("FLAC", "codec", "flac -s -f -8 -e sound.wav"),
    Program(
        "dav1d",
        "codec",
        "for i in $(seq 15); do dav1d -q -i film.ivf -o /dev/null --muxer null; done",
        prepare="ffmpeg -v error -i film.y4m -c:v libsvtav1 -preset 10 -crf 10 film.ivf",
    ),
    Program("Graphviz", "tool", "gvgen -g 60,60 | neato -Tsvg"),
    Program("Brotli", "compression", "head -c 1500K text | brotli -c"),
    Program("rustc", "compiler", "rustc -O many.rs"),
    Program("age", "Go", "age-keygen -o key && for i in $(seq 40); do age -i key -e text; done"),
    Program("pandoc", "Haskell", "head -c 150K text | pandoc -t html"),
]
