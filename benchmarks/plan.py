"""How long `tfsmith plan` takes from a cold start, beside an interpreter that does nothing."""

import statistics
import subprocess
import sys
import time

RUNS = 7
REQUESTS = (
    "--tf 2.2.0 --cuda 10.1 --want wheel,cc",
    "--tf 2.8.0 --target macos-arm64 --want c,go",
    "--tf 2.22 --cuda auto",
    "--want static",
    "--from wheel",
)


def median_seconds(*arguments: str) -> float:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    print(f"| Command | Median of {RUNS} runs |\n|---|---|")
    print(f"| `python -c pass` | {median_seconds('-c', 'pass'):.2f} s |")
    for request in REQUESTS:
        seconds = median_seconds("-m", "tfsmith", "plan", *request.split())
        print(f"| `tfsmith plan {request}` | {seconds:.2f} s |")


if __name__ == "__main__":
    main()
