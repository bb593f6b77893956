"""Makes .venv from environment.yml, with no conda tool: python tools/environment.py FOLDER.

It installs conda-forge's packages, and leaves PyPI's pins in FOLDER/pins.txt for uv to follow.
"""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create(folder: Path) -> None:
    environment = yaml.safe_load(Path("environment.yml").read_bytes())
    *from_conda, from_pypi = environment["dependencies"]
    channels = [name for name in environment["channels"] if name != "nodefaults"]
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(channels, from_conda, virtual_packages=machine)
    await rattler.install(records, folder.resolve(), show_progress=False)
    (folder / "pins.txt").write_text("\n".join(from_pypi["pip"]) + "\n", "utf-8")


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1])))
