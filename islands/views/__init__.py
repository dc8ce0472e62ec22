"""Views of the journal: the result, live progress, MLflow, plots and reports."""
