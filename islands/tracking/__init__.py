"""MLflow, as a view of the journal that a process of its own keeps up to date."""
