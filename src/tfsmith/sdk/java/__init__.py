"""`--want java`: upstream's bindings, and for a trimmed build a class that runs a model by name."""
