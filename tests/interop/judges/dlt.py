from rig.trial import Trial


def run(trial: Trial) -> None:
    """dlt loads a table and loads it again, with the files and grants of its guide."""
    python = trial.python("dlt", "pyiceberg", "s3fs")
    trial.env["RUNTIME__DLTHUB_TELEMETRY"] = "false"
    trial.env["DLT_DATA_DIR"] = str(trial.folder / "pipelines")
    trial.serac()
    trial.pytest(python, "test_dlt.py")
