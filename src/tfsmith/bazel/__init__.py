"""Running Bazel: flags by version, progress, recovery, and a server that always ends."""
