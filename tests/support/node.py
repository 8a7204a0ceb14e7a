"""What differs between the versions of Node."""


def always_optimise(box):
    """The flag that has V8 optimise every function, which Node 20 renamed."""
    is_old = box.run("node", "--version").stdout.startswith("v18.")
    return "--always-opt" if is_old else "--always-turbofan"
