"""Building the .NET test programs."""

import json

ENVIRONMENT = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


def build(box, optional_runtime, source):
    """
    Returns the command that runs a file of tests/programs. It calls the compiler itself, which
    takes a fraction of the time of `dotnet build`.
    """
    dotnet = optional_runtime("dotnet/lib/dotnet/dotnet")
    compiler = next(dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll"))
    libraries = next(dotnet.parent.glob("packs/Microsoft.NETCore.App.Ref/*/ref/net*"))
    names = ("Runtime", "Runtime.InteropServices", "Console")
    references = [f"-r:{libraries}/System.{name}.dll" for name in names]
    flags = ["-optimize", "-out:app.dll", *references]
    box.run(dotnet, compiler, *flags, box.copy(source), env=ENVIRONMENT)
    framework = {"name": "Microsoft.NETCore.App", "version": libraries.parents[1].name}
    config = json.dumps({"runtimeOptions": {"framework": framework}})
    box.path("app.runtimeconfig.json").write_text(config)
    return [dotnet, box.path("app.dll")]
