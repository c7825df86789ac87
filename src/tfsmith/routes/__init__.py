"""The routes from a plan to files.

Each is a package with `build(context, spec, plan, staging) -> Manifest`, which writes its part of
the bundle into `staging`. Hashing, verifying and publishing are shared, and follow it.
"""
