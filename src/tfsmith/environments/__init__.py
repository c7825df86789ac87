"""Isolated Python environments that hold one TensorFlow, and relocatable archives of them."""
