"""Fills in the HTML pages' templates, with everything escaped unless it is marked safe."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup


@cache
def templates(package: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(package, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals["asset"] = lambda name, package=package: asset(package, name)
    return environment


@cache
def asset(package: str, name: str) -> Markup:
    return Markup((files(package) / name).read_text(encoding="utf-8"))
