"""Runs inside an official TensorFlow's Python, never inside tfsmith's own."""
