"""A sanitizer's report fails the run, though nobody looks at its process."""

import pytest

from support import machine, sanitizers


@pytest.mark.breadth
@pytest.mark.parametrize(
    ("sanitizer", "fault", "report"),
    [
        ("address,undefined", "overrun", "heap-buffer-overflow"),
        ("address,undefined", "overflow", "add_overflow"),
        ("address,undefined", "leak", "detected memory leaks"),
        ("thread", "race", "data race"),
    ],
)
@machine.needs("libasan8")
def test_a_report_is_found(box, sanitizer, fault, report):
    flags = ("-O0", f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all")
    program = box.compile("misbehaves.c", *flags)
    box.run(program, fault, status=None, env={"ASAN_OPTIONS": "verify_asan_link_order=0"})
    with pytest.raises(pytest.fail.Exception, match=report):
        sanitizers.fail_on_reports()
