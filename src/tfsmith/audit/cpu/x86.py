"""x86-64 instructions, through iced."""

from collections.abc import Iterable, Iterator

from iced_x86 import Code, CpuidFeature, Decoder, FlowControl, Instruction, Mnemonic, OpKind

from tfsmith.audit.cpu.features import AVX, BIT, OLD_FORM, mask_of
from tfsmith.binaries.blob import Blob
from tfsmith.binaries.code import Do, Step
from tfsmith.targets.cpu import features_named

LANDMARKS: tuple[bytes, ...] = (b"\x62\xf1\x7c\x48", b"\x62\xf1\xfe\x48", b"\xc4\xe2\x7d")
"""How common AVX-512 and AVX2 instructions start."""

_NAMES = {value: name for name, value in vars(CpuidFeature).items() if name.isupper()}
_RENAMED = {"CMPXCHG16B": "cx16", "AMX_BF16": "amx", "AMX_INT8": "amx"}
_FLOW = {
    FlowControl.CALL: Do.CALL,
    FlowControl.INDIRECT_CALL: Do.CALL_THROUGH,
    FlowControl.UNCONDITIONAL_BRANCH: Do.JUMP,
    FlowControl.INDIRECT_BRANCH: Do.JUMP_THROUGH,
    FlowControl.CONDITIONAL_BRANCH: Do.BRANCH,
    FlowControl.RETURN: Do.RETURN,
    FlowControl.EXCEPTION: Do.TRAP,
}
_SPECIAL = {
    Code.CPUID: Do.ASK,
    Code.HLT: Do.TRAP,
    Code.INT3: Do.TRAP,
    Code.SYSCALL: None,
    Code.LEA_R64_M: Do.TAKE,
    Code.MOV_R32_IMM32: Do.CONSTANT,
    Code.MOV_RM64_IMM32: Do.CONSTANT,
    Code.MOV_R64_IMM64: Do.CONSTANT,
}
_COMPARISONS = (Mnemonic.CMP, Mnemonic.TEST, Mnemonic.BT, Mnemonic.PUSH)
_DATA = OLD_FORM << 1
"""No compiler emits this instruction, so the bytes are a table and not code."""
_SYNCHRONISED_AFTER = 8

_known: dict[int, tuple[int, Do | None]] = {}


def _learn(instruction: Instruction) -> tuple[int, Do | None]:
    code = instruction.code
    names = [_NAMES[feature] for feature in instruction.cpuid_features()]
    mask = mask_of(features_named(_RENAMED.get(name, name) for name in names))
    if instruction.op_code().encoding == 0:
        if any(name.startswith(("SSE", "SSSE")) for name in names) and _has_xmm(instruction):
            mask |= OLD_FORM
    elif mask & ~mask_of(("bmi1", "bmi2")):
        mask |= AVX
    if instruction.mnemonic == Mnemonic.TZCNT:
        mask = 0  # Compilers emit it for any CPU: older ones run it as BSF.
    elif instruction.mnemonic in (Mnemonic.VBROADCASTSS, Mnemonic.VBROADCASTSD):
        mask &= ~BIT["avx2"]  # One code stands for both the AVX and the AVX2 form.
    if code == Code.INVALID or (instruction.is_privileged and code != Code.HLT):
        mask = _DATA
    _known[code] = mask, _SPECIAL.get(code, _FLOW.get(instruction.flow_control))
    return _known[code]


def _has_xmm(instruction: Instruction) -> bool:
    return "xmm" in instruction.op_code().instruction_string


def sweep(data: bytes, *, aligned: bool) -> int | None:
    """The features in `data`, or `None` if it holds something other than code."""
    instructions = list(Decoder(64, data))[0 if aligned else _SYNCHRONISED_AFTER :]
    # The piece may end inside an instruction.
    while instructions and instructions[-1].is_invalid:
        instructions.pop()
    return features_of(instructions)


def features_of(instructions: Iterable[Instruction]) -> int | None:
    mask = 0
    for code, instruction in {each.code: each for each in instructions}.items():
        mask |= (_known.get(code) or _learn(instruction))[0]
    return None if mask & _DATA else mask


def steps(data: bytes, address: int) -> Iterator[Step]:
    for instruction in Decoder(64, data, ip=address):
        mask, action = _known.get(instruction.code) or _learn(instruction)
        if mask:
            yield instruction.ip, instruction.next_ip, Do.TRAP if mask & _DATA else Do.USE, mask
        elif instruction.is_ip_rel_memory_operand:
            value = instruction.ip_rel_memory_address
            yield instruction.ip, instruction.next_ip, _access(instruction, action), value
        elif action is Do.CONSTANT:
            yield instruction.ip, instruction.next_ip, action, instruction.immediate(1)
        elif action is Do.JUMP_THROUGH:
            yield instruction.ip, instruction.next_ip, Do.SWITCH, 0
        elif action is not None and action is not Do.CALL_THROUGH and action is not Do.TAKE:
            yield instruction.ip, instruction.next_ip, action, instruction.near_branch_target


def _access(instruction: Instruction, action: Do | None) -> Do:
    if action is not None and action is not Do.CONSTANT:
        return action
    written = instruction.op0_kind == OpKind.MEMORY and instruction.mnemonic not in _COMPARISONS
    return Do.STORE if written else Do.LOAD


def questions(text: Blob) -> Iterator[int]:
    """The offsets of CPUID instructions.

    Its two bytes also occur inside other instructions. Decoding falls into step within a few
    instructions, so a real one is met from anywhere a little before it.
    """
    for offset in text.find_all(b"\x0f\xa2"):
        votes = 0
        for start in (max(offset - back, 0) for back in (64, 47, 30)):
            decoder = Decoder(64, text.peek(start, offset + 16 - start), ip=start)
            votes += any(instruction.ip == offset for instruction in decoder)
        if votes >= 2:
            yield offset
