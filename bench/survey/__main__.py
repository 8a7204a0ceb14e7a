"""./dev survey [NAME...]: how many stacks are whole and named, in real programs."""

import sys
import time

from bench.survey.programs import INPUTS, PROGRAMS, Program
from support.sandbox import Sandbox, Toolbox

STARTING_SECONDS = 1.5


def record(box: Sandbox, program: Program) -> None:
    environment = {"HOME": str(box.folder)}
    box.run("sh", "-ec", program.prepare, env=environment)
    command = ("record", "-q", "--", "sh", "-ec", f"{{ {program.command}; }} >/dev/null 2>log")
    if not program.load:
        box.jitscope(*command, env=environment)
        return
    server = box.start_jitscope(*command, env=environment)
    time.sleep(STARTING_SECONDS)
    box.run("sh", "-ec", program.load, env=environment)
    server.terminate()
    server.wait()


def describe(box: Sandbox, program: Program) -> str:
    info = box.json("info")
    whole, guessed = (
        100 * info[f"{key}_stacks"] / info["samples"] for key in ("whole_named", "guessed")
    )
    return (
        f"| {program.name} | {program.kind} | {info['samples']:,} | {whole:.1f}% | {guessed:.1f}% |"
    )


def main(wanted: list[str]) -> None:
    chosen = [each for each in PROGRAMS if not wanted or any(word in each.name for word in wanted)]
    if not chosen:
        sys.exit(f"survey: no such program; there are {'; '.join(each.name for each in PROGRAMS)}")
    toolbox = Toolbox()
    box = Sandbox(toolbox)
    try:
        box.run("sh", "-ec", INPUTS)
        print("| Program | Kind | Samples | Whole and named | Guessed |\n|---|---|--:|--:|--:|")
        for program in chosen:
            record(box, program)
            print(describe(box, program), flush=True)
    finally:
        box.close()
        toolbox.close()


main(sys.argv[1:])
