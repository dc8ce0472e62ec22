"""The process that the user started: it owns the folder, signals, the display and MLflow."""
