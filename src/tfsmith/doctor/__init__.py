"""What this machine has and lacks. Nothing is downloaded, and nothing is changed."""
