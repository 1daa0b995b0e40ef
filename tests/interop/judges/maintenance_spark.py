from judges.spark import lend_spark
from judges.worker import lend_rules
from rig.trial import Trial


def run(trial: Trial) -> None:
    """Maintenance of Spark's tables, expiry beside Java's, and the example job that rewrites."""
    python = lend_spark(trial, "boto3")
    required = ("CatalogUri", "CredentialsArn", "SubnetIds", "SecurityGroupId")
    lend_rules(trial, "spark-rewrite", *required)
    trial.serac()
    trial.pytest(python, "test_maintenance_spark.py", "test_spark_rewrite.py")
