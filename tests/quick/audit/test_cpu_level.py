import struct

import pytest
from support.binaries import (
    AARCH64,
    AVX,
    AVX2,
    AVX512,
    CPUID,
    F16C,
    RET,
    SSE2,
    SSE41,
    TZCNT,
    archive,
    call,
    elf,
    elf_object,
)

JUMP_OVER_A_CALL = b"\x74\x06"  # je, past a call and a ret


@pytest.fixture
def cpu(audited):
    def cpu(functions, **options):
        return audited({"file": elf(functions, needs=["libc.so.6"], **options)}).files[0].cpu

    return cpu


@pytest.mark.parametrize(
    ("code", "level"),
    [
        (SSE2 + TZCNT, "x86-64"),
        (SSE41, "x86-64-v2"),
        (AVX, "x86-64-v2+avx"),
        (F16C, "x86-64-v2+avx+f16c"),
        (AVX2, "x86-64-v3"),
        (AVX512, "x86-64-v4"),
    ],
)
def test_a_library_that_never_asks_needs_all_that_it_holds(cpu, code, level):
    verdict = cpu({"f": code + RET})
    assert (verdict.level, verdict.confidence, verdict.present) == (level, "high", ())


def choice(between):
    """Function 0 asks the CPU, then calls function 1 or 2."""
    main = CPUID + JUMP_OVER_A_CALL + call(0, 1, 4) + RET + call(0, 2, 10) + RET
    return {"main": main, "one": between[0] + RET, "other": between[1] + RET}


@pytest.mark.parametrize(
    ("between", "level", "present"),
    [
        ((AVX512, SSE2), "x86-64", "avx512f"),
        ((AVX512, AVX), "x86-64-v2+avx", "avx512f"),
        ((AVX512, AVX2), "x86-64-v3", "avx512f"),
        ((SSE41, AVX2), "x86-64-v2", "avx2"),
    ],
)
def test_a_choice_needs_only_what_its_humblest_arm_needs(cpu, between, level, present):
    verdict = cpu(choice(between), program=True)
    assert verdict.level == level
    assert present in verdict.present
    assert verdict.confidence == "medium"


def test_an_early_exit_is_no_alternative_but_a_refusal_after_asking_is(cpu):
    exits_or_works = b"\x74\x01" + RET
    works = {"main": exits_or_works + call(0, 1, 3) + RET, "f": AVX2 + RET, "asks": CPUID + RET}
    assert cpu(works, program=True).level == "x86-64-v3"
    refuses = {"main": CPUID + exits_or_works + call(0, 1, 5) + RET, "f": AVX2 + RET}
    assert cpu(refuses, program=True).level == "x86-64"


def test_the_bytes_of_cpuid_inside_another_instruction_ask_nothing(cpu):
    assert (
        cpu({"f": b"\xb8\x00\x0f\xa2\x00" + RET, "g": SSE2 + RET, "h": AVX2}).confidence == "high"
    )


def test_a_question_may_be_imported(cpu):
    functions = {"generic": SSE2 + RET, "fast": AVX2 + RET}
    assert cpu(functions).level == "x86-64-v3"
    assert cpu(functions, imports=["__cpu_model"]).level == "x86-64"


def test_tables_among_the_code_are_not_instructions(cpu):
    assert cpu({"f": RET + b"\x06\xee" + AVX512 + RET}).level == "x86-64"


@pytest.mark.parametrize(
    ("is_kernel", "level"),
    [(lambda n: n >= 170, "x86-64-v2+avx"), (lambda n: n % 7 == 0, "x86-64-v3")],
    ids=["kernels stand together", "a flag's effects are all over"],
)
def test_a_large_library_is_judged_by_its_ordinary_code(cpu, is_kernel, level):
    functions = {f"f{n}": (AVX2 if is_kernel(n) else AVX) + RET for n in range(200)}
    assert cpu({"asks": CPUID + RET, **functions}).level == level


def test_kernels_that_start_up_needs_are_required_at_their_own_level(cpu):
    functions = {f"f{n}": (SSE2 if n > 60 else AVX2 if n % 3 else AVX) + RET for n in range(200)}
    assert (
        cpu({"main": AVX + RET, "asks": CPUID + RET, **functions}, program=True).level
        == "x86-64-v3"
    )


def test_a_large_library_of_kernels_over_plain_code_needs_none_of_them(cpu):
    functions = {f"f{n}": (AVX512 if n > 60 else SSE2) + RET for n in range(200)}
    assert cpu({"asks": CPUID + RET, **functions}).level == "x86-64"


@pytest.mark.parametrize(
    ("words", "level"),
    [
        ([0x885FFC20], "armv8-a"),  # ldaxr
        ([0xB8E00020], "armv8-a+lse"),  # ldaddal
        ([0xB8E00020, 0x885FFC20], "armv8-a"),  # Both, as in libgcc's helpers.
        ([0x4E829420], "armv8-a+dotprod"),  # sdot
        ([0x2518E3E0], "armv8-a+sve"),  # ptrue
    ],
)
def test_arm_extensions(cpu, words, level):
    code = struct.pack(f"<{len(words) + 1}I", *words, 0xD65F03C0).ljust(32, b"\0")
    assert cpu({"f": code}, machine=AARCH64).level == level


def test_an_archive_is_judged_as_a_whole(audited):
    members = {"a.o": elf_object("a", SSE2 + RET), "b.o": elf_object("b", AVX2 + RET)}
    (facts,) = audited({"lib.a": archive(members)}).files
    assert (facts.kind, facts.arch, facts.cpu_level) == ("archive", "x86_64", "x86-64-v3")
