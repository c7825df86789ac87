"""What a build will do, decided before anything is fetched."""

from typing import Literal

from tfsmith.datafiles import Record
from tfsmith.spec import Product
from tfsmith.targets.target import Target

RouteName = Literal["trimmed", "full", "wheel"]


class Step(Record):
    name: str
    command: tuple[str, ...] = ()


class Plan(Record):
    tensorflow: str
    route: RouteName
    want: tuple[Product, ...]
    target: Target
    tools: dict[str, str]
    jobs: int
    steps: tuple[Step, ...] = ()
    warnings: tuple[str, ...] = ()
