"""Starts rewrite.py on EMR Serverless when Serac sends `serac.rewrite_due`."""

import base64
import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any

import boto3

#: Not the whole event, since a repeat may have another time or metadata file.
FIELDS = ("catalog", "namespace", "name", "entity-id", "target-file-size-bytes", "min-input-files")


def handler(event: Mapping[str, Any], _context: object) -> dict[str, str]:
    detail = event["detail"]
    due = {field: detail["data"][field] for field in FIELDS}
    arguments = [
        f"--catalog-uri={os.environ['CATALOG_URI']}",
        f"--realm={os.environ['REALM']}",
        f"--credentials-arn={os.environ['CREDENTIALS_ARN']}",
        # In base64, so that nothing on the way to the job can interpret a table's name.
        f"--due={base64.b64encode(json.dumps(due).encode()).decode()}",
    ]
    job = {"entryPoint": os.environ["JOB_URI"], "entryPointArguments": arguments}
    run = boto3.client("emr-serverless").start_job_run(
        applicationId=os.environ["APPLICATION_ID"],
        executionRoleArn=os.environ["JOB_ROLE_ARN"],
        # EMR starts one run for each token, which may have 64 characters.
        clientToken=hashlib.sha256(detail["id"].encode()).hexdigest(),
        name=f"rewrite-{due['entity-id']}",
        jobDriver={"sparkSubmit": job},
    )
    return {"job-run-id": run["jobRunId"]}
