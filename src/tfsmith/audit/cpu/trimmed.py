"""The CPU that a trimmed runtime needs, which is known without following its choices.

Its only code that depends on the CPU's answer is in sections of its own. It needs all the rest.
"""

from iced_x86 import Decoder

from tfsmith.audit.cpu.features import FEATURES
from tfsmith.audit.cpu.functions import Functions
from tfsmith.audit.cpu.x86 import features_of

_MOST_CODE = 64 << 20


def read_trimmed(functions: Functions, budget: int) -> tuple[int, int] | None:
    """The features required, and those present. `None` leaves the file to the usual analysis."""
    code = functions.code
    size = sum(region.content.size for region in code.text.regions)
    # A fully static program holds glibc, which makes choices of its own.
    if code.arch != "x86_64" or code.self_contained or size > _MOST_CODE:
        return None
    required = present = 0
    for region in code.text.regions:
        if (mask := features_of(Decoder(64, region.content.read()))) is None:
            return None
        present |= mask
        required |= 0 if region.optional else mask
    # A constructor among the optional kernels runs before any choice is made.
    for address in functions.reach(filter(code.is_optional, code.initializers), budget):
        required |= functions[address].uses
    return required & FEATURES, present & FEATURES
