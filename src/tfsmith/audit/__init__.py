"""What a binary needs, read without running it, and whether a target has it."""
