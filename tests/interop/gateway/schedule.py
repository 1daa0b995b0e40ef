"""The rules that invoke functions on a schedule."""

import uuid
from typing import Any

from gateway.lambdas import Function
from gateway.template import ACCOUNT, REGION, Template


def fire(template: Template, function: Function) -> dict[str, Any]:
    """One invocation. Returns its result, and the most memory that the function has used."""
    rules = map(template.properties, template.of_type("AWS::Events::Rule"))
    if all(rule["Targets"][0]["Arn"] != function.config.arn for rule in rules):
        raise ValueError(f"no rule invokes {function.config.name}")
    event = {
        "version": "0",
        "id": str(uuid.uuid4()),
        "detail-type": "Scheduled Event",
        "source": "aws.events",
        "account": ACCOUNT,
        "region": REGION,
        "detail": {},
    }
    return {**function.invoke(event), "peak_memory_mb": function.peak_memory_mb}
