"""attached to a warm Tomcat under a loopback load; beside async-profiler, as in `java`"""

import os
import re
import shutil
import socket
import subprocess
from collections import Counter
from pathlib import Path
from statistics import median

from bench.measure import cost_of, show
from support.java import HOMES
from support.sandbox import Sandbox, wait_until
from support.stacks import Stacks

TOMCAT = Path("/usr/share/tomcat10")
WARM_SECONDS = 40
SECONDS = 10
ROUNDS = 5
SERVER = """<Server port="-1"><Service name="Catalina">
  <Connector address="127.0.0.1" port="{port}" maxKeepAliveRequests="-1"/>
  <Engine name="Catalina" defaultHost="localhost">
    <Host name="localhost" appBase="webapps"/>
  </Engine>
</Service></Server>"""
PAGE = """<table><% for (int i = 0; i < 200; i++) { %>
  <tr><td><%= String.format("%05d", i * 7919 % 1009) %></td></tr>
<% } %></table>"""


def start_tomcat(box: Sandbox) -> tuple[int, str]:
    """Its pid, and the address of its page."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    box.run("mkdir", "-p", "conf", "temp", "webapps/ROOT")
    shutil.copy(TOMCAT / "skel/conf/web.xml", box.path("conf"))
    box.path("conf/server.xml").write_text(SERVER.format(port=port))
    box.path("webapps/ROOT/index.jsp").write_text(PAGE)
    environment = {"CATALINA_BASE": str(box.folder), "JAVA_HOME": str(HOMES[17])}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    tomcat = box.start(TOMCAT / "bin/catalina.sh", "run", env=environment, **quiet)

    def listens() -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listens)
    return tomcat.pid, f"http://127.0.0.1:{port}/"


def throughput(box: Sandbox, address: str, seconds: int) -> float:
    report = box.run("wrk", "-t1", "-c8", f"-d{seconds}", address).stdout
    assert "Non-2xx" not in report, report
    return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])


def under_jitscope(box: Sandbox, pid: int, address: str) -> tuple[float, float]:
    """Requests a second, and the recorder's CPU as a percentage of the program's."""
    recorder = box.start_jitscope("record", "-p", pid)
    rate = throughput(box, address, SECONDS)
    recorder.terminate()
    own = cost_of(recorder.communicate).cpu
    return rate, 100 * own / box.json("info")["cpu_seconds"]


def under_peer(box: Sandbox, pid: int, address: str) -> float:
    asprof = Path(os.environ["ASYNC_PROFILER_HOME"], "bin/asprof")
    box.run(asprof, "start", "-e", "cpu", "-i", "1ms", pid)
    rate = throughput(box, address, SECONDS)
    box.run(asprof, "stop", "-o", "collapsed", "-f", box.path("peer.folded"), pid)
    return rate


def sites_of(stacks: Stacks) -> dict[str, float]:
    """The share of the bytes that each function allocates itself, the largest first."""
    sites: Counter[str] = Counter()
    for stack, count in stacks.items():
        sites[re.sub(r"\(.*|_\[.\]$", "", stack[-2]).replace("/", ".")] += count
    return {name: 100 * count / stacks.total() for name, count in sites.most_common()}


def compare_allocations(box: Sandbox, pid: int, address: str) -> None:
    recorder = box.start_jitscope("record", "-e", "alloc", "-p", pid)
    throughput(box, address, SECONDS)
    recorder.terminate()
    recorder.communicate()
    asprof = Path(os.environ["ASYNC_PROFILER_HOME"], "bin/asprof")
    box.run(asprof, "start", "-e", "alloc", pid)
    throughput(box, address, SECONDS)
    box.run(asprof, "stop", "--total", "-o", "collapsed", "-f", box.path("peer.folded"), pid)
    ours = sites_of(box.stacks())
    peers = sites_of(Stacks.parse(box.path("peer.folded").read_text()))
    for name in list(peers)[:5]:
        show(name[-56:], ours.get(name, 0), "% of bytes")
        show("  by async-profiler", peers[name], "% of bytes")
    common = set(list(ours)[:5]) & set(list(peers)[:5])
    show("its top five allocation sites that are among ours", len(common), "", at_least=5)


def run(box: Sandbox) -> None:
    pid, address = start_tomcat(box)
    throughput(box, address, WARM_SECONDS)
    if "ASYNC_PROFILER_HOME" in os.environ:
        compare_allocations(box, pid, address)
    ours, peers, shares = [], [], []
    for _ in range(ROUNDS):
        rate, share = under_jitscope(box, pid, address)
        plain = throughput(box, address, SECONDS)
        ours.append(rate / plain)
        shares.append(share)
        if "ASYNC_PROFILER_HOME" in os.environ:
            peers.append(under_peer(box, pid, address) / plain)
    show("the recorder's CPU, against the program's", median(shares), "%", at_most=2)
    show("throughput under jitscope", median(ours), "of plain")
    if peers:
        show("throughput under async-profiler", median(peers), "of plain")
