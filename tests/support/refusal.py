"""jitscope as in a container that refuses some system calls."""


def refusing(box, calls, *arguments, env=None, **options):
    # The leak check at exit needs ptrace itself.
    leaks = {"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"} if "ptrace" in calls else {}
    command = (box.compile("refuse.c"), calls, box.toolbox.jitscope, *arguments)
    return box.run(*command, env={**leaks, **(env or {})}, **options)
