"""Models: recognised here, then opened, frozen and optimised by a child that has TensorFlow.

The child imports `compare`, `job`, `names`, `safety` and `seeded` too, so those five may use only
the standard library and NumPy.
"""
