"""For checks that cannot be emulated: whether this machine can run a target's code as it is."""

from tfsmith.targets.cpu import features_offered, level_features
from tfsmith.targets.host import host_target
from tfsmith.targets.target import Target


def why_not_here(target: Target) -> str | None:
    host = host_target()
    if host.platform != target.platform:
        return f"it is for {target.platform}, and this machine is {host.platform}"
    if lacking := level_features(target.cpu) - features_offered(host):
        return f"it is for {target.cpu}, and this machine's CPU lacks {', '.join(sorted(lacking))}"
    return None
