"""what --explain adds to the CPU time of a warm Node server under a loopback load"""

import re
from pathlib import Path
from statistics import median

from bench.measure import show
from support.sandbox import Sandbox, attach

WARM_SECONDS = 5
SECONDS = 3
ROUNDS = 7
SERVER = """
const server = require("http").createServer((request, response) => {
  const rows = Array.from({ length: 200 }, (_, i) => ({ id: i, url: request.url }));
  response.end(JSON.stringify(rows));
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
"""


def run(box: Sandbox) -> None:
    server = box.start("node", "-e", SERVER)
    address = f"http://127.0.0.1:{int(server.stdout.readline())}/"

    def used() -> int:
        files = Path(f"/proc/{server.pid}/task").glob("*/schedstat")
        return sum(int(file.read_text().split()[0]) for file in files)

    def cost_of_request(seconds: int) -> float:
        before = used()
        report = box.run("wrk", "-t1", "-c8", f"-d{seconds}", address).stdout
        return (used() - before) / int(re.findall(r"(\d+) requests in", report)[0])

    def recorded(*flags: str) -> float:
        recorder = attach(box, server, "-F", 1000, *flags)
        cost = cost_of_request(SECONDS)
        recorder.terminate()
        recorder.communicate()
        return cost

    cost_of_request(WARM_SECONDS)
    ratios = [recorded("--explain") / recorded() for _ in range(ROUNDS)]
    show("CPU for a request, against record alone", median(ratios), "times", at_most=1.03)
