"""`tfsmith doctor`."""

from tfsmith.cli.output import JsonFlag, print_json, say
from tfsmith.doctor.checks import Finding, examine
from tfsmith.doctor.machine import Machine, survey


def command(*, json: JsonFlag = False) -> int:
    """Say what this machine has and lacks. Exits with 1 if something would stop a build."""
    machine = survey()
    findings = examine(machine)
    if json:
        print_json(_document(machine, findings))
    else:
        for finding in findings:
            say(f"{finding.status:<8} {finding.name:<8} {finding.detail}")
            if finding.fix:
                say(f"{'':<17} {finding.fix}")
    return int(any(finding.status == "problem" for finding in findings))


def _document(machine: Machine, findings: list[Finding]) -> dict[str, object]:
    return {
        "platform": machine.host.platform,
        "cores": machine.cores,
        "memory": {"total": machine.memory_total, "free": machine.memory_free},
        "disk": {"path": str(machine.cache), "free": machine.disk_free},
        "cpu_level": machine.host.cpu,
        "glibc": machine.host.glibc,
        "gpus": [gpu.model_dump() for gpu in machine.nvidia.gpus],
        "driver": machine.nvidia.driver,
        "cuda": machine.nvidia.cuda,
        "mirrors": machine.mirrors,
        "checks": [finding.model_dump() for finding in findings],
    }
