from rig.trial import Trial


def run(trial: Trial) -> None:
    """serac maintenance, on tables that PyIceberg and DuckDB write, and raced with them."""
    python = trial.python("pyiceberg", "duckdb")
    trial.serac()
    trial.pytest(python, "test_maintenance.py")
