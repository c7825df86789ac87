"""TensorFlow, built from source for your target and proved to run."""
