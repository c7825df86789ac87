"""Filling in the templates that lie beside the modules that use them."""

from pathlib import Path

import jinja2


def render(template: Path, destination: Path, /, **values: object) -> None:
    text = jinja2.Template(
        template.read_text(encoding="utf-8"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    ).render(values)
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.write_text(text, encoding="utf-8", errors="surrogateescape")
