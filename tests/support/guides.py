"""The guides' examples, taken from their pages and run."""

from support.bundles import run
from support.manual import CHECKOUT, blocks

GUIDES = CHECKOUT / "docs/guides"


def run_c_guide(folder, model="model"):
    """With the bundle at `folder/sdk`: what the example prints, as it is and embedded."""
    page = GUIDES / "c-and-cpp.md"
    (source,) = blocks(page, "c")
    embedded = source.replace("tfsmith/model.h", "tfsmith/embedded.h").replace(
        'tfsmith_open("sdk/models/model.pb"', f"tfsmith_open_embedded(&tfsmith_embedded_{model}"
    )
    (folder / "main.c").write_text(source.replace("model.pb", f"{model}.pb"))
    (folder / "embedded.c").write_text(embedded)
    lines = "".join(blocks(page, "sh")).replace("model.o", f"{model}.o").splitlines()
    script = "\n".join(line for line in lines if line.startswith(("export ", "cc ")))
    return run("bash", "-euc", script, cwd=folder).split()
