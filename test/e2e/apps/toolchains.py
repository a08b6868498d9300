"""Cargo and .NET, from the environment.yml beside this file. Neither is let near a registry."""

import os
from pathlib import Path

from e2e.examples import SYSTEM_PATH
from e2e.runtime.apps import execute
from support.harness import LAPIDARY

CACHE = Path(os.environ.get("LAPIDARY_CACHE", Path.home() / ".cache" / "lapidary"))
TOOLS = CACHE / "apps-env"
DOTNET = TOOLS / "lib" / "dotnet"


def cargo(command, crate, folder, *arguments, **environment):
    """Builds in `folder`, and links with the system's compiler."""
    environment |= {"PATH": f"{TOOLS}/bin:{SYSTEM_PATH}", "LAPIDARY": str(LAPIDARY)}
    environment |= {"CARGO_HOME": f"{folder}/cargo", "CARGO_TARGET_DIR": f"{folder}/target"}
    options = "--frozen", "--quiet", "--manifest-path", crate / "Cargo.toml"
    return execute(TOOLS / "bin" / "cargo", command, *options, *arguments, **environment)


def build_dotnet(project, folder, *options):
    """Builds in `folder`, and returns the command that runs the program. Warnings are errors."""
    environment = {"DOTNET_CLI_HOME": str(folder), "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}
    environment |= {"DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1"}
    environment |= {"DOTNET_GENERATE_ASPNET_CERTIFICATE": "0"}
    config = folder / "nuget.config"
    config.write_text("<configuration><packageSources><clear/></packageSources></configuration>")
    flags = ["--configfile", config, "-p:NuGetAudit=false", "--disable-build-servers"]
    flags += ["-warnaserror", "-c", "Release", "--artifacts-path", folder / "artifacts"]
    execute(DOTNET / "dotnet", "build", project, *flags, *options, **environment)
    return DOTNET / "dotnet", folder / f"artifacts/bin/{project.stem}/release/{project.stem}.dll"
