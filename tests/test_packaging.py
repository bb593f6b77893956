import os
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import yaml
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement


def test_every_range_has_one_exact_pin_inside_it(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    extras = [line for group in ("dev", "lab") for line in project["optional-dependencies"][group]]
    lines = [*project["dependencies"], *extras, "python" + project["requires-python"], "pip"]
    ranges = {r.name: r.specifier for r in map(Requirement, lines)}

    *conda, pip = yaml.safe_load((root / "environment.yml").read_text())["dependencies"]
    pins = dict([line.split("=") for line in conda] + [line.split("==") for line in pip["pip"]])

    del pins["actionlint"]  # a program, which pip does not supply
    assert pins.keys() == ranges.keys()
    assert {name: pin for name, pin in pins.items() if pin not in ranges[name]} == {}
    assert all(version.count(".") >= 2 and "*" not in version for version in pins.values())
    python = (root / ".python-version").read_text().strip()
    assert pins["python"].rpartition(".")[0] == python == project["requires-python"].lstrip(">=")


def test_the_site_group_is_all_that_checking_and_building_import(root, tmp_path):
    settings = tomllib.loads((root / "pyproject.toml").read_text())
    needed = {Requirement(line).name for line in settings["project"]["dependencies"]}
    absent = needed - set(settings["dependency-groups"]["site"])
    modules = [m for m, names in packages_distributions().items() if absent & set(names)]
    assert {"torch", "sklearn"} <= set(modules)
    script = f"""
import sys
class Absent:
    def find_spec(name, *rest):
        if name in {modules}:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent)
from stylerec.book.runner import cli, findings, project
project.Project.find().copy_to(copy := cli.Path({str(tmp_path)!r}))
cli.main(["status"]), findings.draw_findings(copy / "book")
"""
    subprocess.run([sys.executable, "-c", script], cwd=root, check=True)


def test_the_wheel_carries_a_whole_book(root, tmp_path):
    (wheel,) = WheelBuilder(str(root)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        assert all(name.startswith("stylerec") for name in archive.namelist())
        archive.extractall(installed := tmp_path / "installed")
    script = f"""
import os, stylerec.book.runner.cli as cli
assert cli.__file__.startswith({str(installed)!r})
cli.main(["new", "mine"]), os.chdir("mine"), cli.main(["status"])
"""
    environment = os.environ | {"PYTHONPATH": str(installed)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "mine" / "_config.yml").exists()


def test_the_citation_names_this_version(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((root / "CITATION.cff").read_text())["version"] == project["version"]
