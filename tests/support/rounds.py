"""For programs that say "ready", and then do a round of work and print a number for each line."""

from support.lag import await_idle
from support.sandbox import attach


def start(box, *command):
    program = box.start(*command)
    assert program.stdout.readline() == "ready\n", program.stderr.read()
    return program


def run_round(program):
    program.stdin.write("\n")
    program.stdin.flush()
    return int(program.stdout.readline())


def begin(box, program, *flags):
    """Returns once the recorder has had a turn at the program."""
    recorder = attach(box, program, "-F", 1000, *flags)
    await_idle(recorder)
    return recorder


def end(recorder):
    recorder.terminate()
    said = recorder.communicate()[1]
    assert recorder.returncode == 0, said
    return said


def record_round(box, program, *flags):
    """Returns the program's number."""
    recorder = begin(box, program, *flags)
    number = run_round(program)
    end(recorder)
    return number
