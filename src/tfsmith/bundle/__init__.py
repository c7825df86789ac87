"""The bundle: its layout, its manifest, and the files that build systems read."""
