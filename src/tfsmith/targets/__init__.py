"""What a machine offers: this host, named profiles, and probe reports."""
