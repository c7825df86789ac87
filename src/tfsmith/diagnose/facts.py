"""What follows from the values in a log."""


def derive(values: dict[str, str]) -> dict[str, str]:
    return values
