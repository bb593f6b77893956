import tomllib

import yaml
from packaging.requirements import Requirement

PYPI_NAMES = {"pytorch-cpu": "torch", "matplotlib-base": "matplotlib"}


def test_every_range_has_one_exact_pin_inside_it(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    extras = [line for group in project["optional-dependencies"].values() for line in group]
    lines = [*project["dependencies"], *extras, "python" + project["requires-python"], "pip"]
    ranges = {r.name: r.specifier for r in map(Requirement, lines)}

    *conda, pip = yaml.safe_load((root / "environment.yml").read_text())["dependencies"]
    pairs = [line.split("=") for line in conda] + [line.split("==") for line in pip["pip"]]
    pins = {PYPI_NAMES.get(name, name): version for name, version in pairs}

    assert pins.keys() == ranges.keys()
    assert {name: pin for name, pin in pins.items() if pin not in ranges[name]} == {}
    assert all(version.count(".") >= 2 and "*" not in version for version in pins.values())


def test_the_citation_names_this_version(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((root / "CITATION.cff").read_text())["version"] == project["version"]
