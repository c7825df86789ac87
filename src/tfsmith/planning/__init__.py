"""Spec, release and host in, Plan out."""
