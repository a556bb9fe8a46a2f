"""The papers that `hetero-baselines reproduce` repeats.

Each has a study file, and a module with `study`, which reads it, and `conclude`, which sets the
results beside the paper's. Running and reporting are those of any other study.
"""
