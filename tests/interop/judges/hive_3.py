from judges.hive import judge
from rig.trial import Trial


def run(trial: Trial) -> None:
    """The hive judge's cases, on Hive Metastore 3.1."""
    judge(trial, 3)
