from typing import Annotated

from cyclopts import Parameter

from tfsmith.cli.output import JsonFlag, print_json, say


def command(
    *, profiles: Annotated[bool, Parameter(name="--list")] = False, json: JsonFlag = False
) -> None:
    """Print a shell script that describes a device, in a report that --target takes.

    Run `tfsmith probe > probe.sh` here, and `sh probe.sh > device.txt` on the device.

    Parameters
    ----------
    profiles
        List the systems that --target knows by name, which need no probe.
    """
    from tfsmith.targets.probe import probe_script
    from tfsmith.targets.profiles import listing, listing_lines

    if json:
        print_json({"profiles": listing()} if profiles else {"script": probe_script()})
    else:
        say("\n".join(listing_lines()) if profiles else probe_script().rstrip())
