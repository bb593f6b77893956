"""Makes .venv from environment.yml, with no conda tool: python tools/environment.py FOLDER.

It installs conda-forge's packages, and leaves PyPI's pins in FOLDER/pins.txt for uv to follow.
"""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml

FROM_PYPI = {"numpy", "scipy", "smart_open"}  # gensim needs these, and PyPI has later releases


async def create(folder: Path) -> None:
    environment = yaml.safe_load(Path("environment.yml").read_bytes())
    *specs, pip = environment["dependencies"]
    channels = [name for name in environment["channels"] if name != "nodefaults"]
    solved = await rattler.solve(channels, specs, virtual_packages=rattler.VirtualPackage.detect())
    records = {record.name.normalized: record for record in solved}
    needed: dict[str, rattler.RepoDataRecord] = {}
    while specs:
        name = specs.pop().replace("=", " ").split()[0]
        if name in records and name not in {*needed, *FROM_PYPI}:
            needed[name] = records[name]
            specs += records[name].depends
    await rattler.install(list(needed.values()), folder.resolve(), show_progress=False)
    (folder / "pins.txt").write_text("\n".join(pip["pip"]) + "\n", "utf-8")


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1])))
