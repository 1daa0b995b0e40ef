"""Creates the template's table, bucket and secret, and sends its custom resource's events."""

import json
import secrets
import uuid
from collections.abc import Mapping
from typing import Any

from gateway.backend import Backend
from gateway.lambdas import Function
from gateway.template import ACCOUNT, REGION, STACK, Template
from gateway.web import Request, Response, Server

MAX_ANSWER_BYTES = 4096

_BOOTSTRAP = "Custom::SeracBootstrap"


def create_state(template: Template, backend: Backend) -> None:
    for name in template.of_type("AWS::DynamoDB::Table"):
        table = template.properties(name)
        backend.client("dynamodb").create_table(
            TableName=template.ref(name),
            StreamSpecification={"StreamEnabled": True, **table["StreamSpecification"]},
            **{key: table[key] for key in ("AttributeDefinitions", "BillingMode", "KeySchema")},
        )
    for name in template.of_type("AWS::S3::Bucket"):
        s3, versioning = backend.client("s3"), template.properties(name)["VersioningConfiguration"]
        s3.create_bucket(Bucket=template.ref(name))
        s3.put_bucket_versioning(Bucket=template.ref(name), VersioningConfiguration=versioning)
    for name in template.of_type("AWS::SecretsManager::Secret"):
        recipe = template.properties(name)["GenerateSecretString"]
        value = json.loads(recipe["SecretStringTemplate"])
        value[recipe["GenerateStringKey"]] = secrets.token_hex(recipe["PasswordLength"] // 2)
        created = backend.client("secretsmanager").create_secret(
            Name=template.ref(name), SecretString=json.dumps(value)
        )
        template.set_ref(name, created["ARN"])


class CustomResource:
    def __init__(self, template: Template, functions: list[Function]) -> None:
        (self._name,) = template.of_type(_BOOTSTRAP)
        # CloudFormation turns numbers into strings.
        self._properties = {key: str(it) for key, it in template.properties(self._name).items()}
        token = self._properties["ServiceToken"]
        self._function = next(it for it in functions if it.config.arn == token)
        self._answers: dict[str, Any] = {}
        self._answer_url = Server(self._take_answer).url

    def send(self, request_type: str, changes: Mapping[str, Any]) -> Any:
        """Returns what the function put at the response URL, or None."""
        request_id = str(uuid.uuid4())
        event = {
            "RequestType": request_type,
            "ServiceToken": self._properties["ServiceToken"],
            "ResponseURL": f"{self._answer_url}/{request_id}?X-Amz-Signature=signature",
            "StackId": f"arn:aws:cloudformation:{REGION}:{ACCOUNT}:stack/{STACK}/1",
            "RequestId": request_id,
            "LogicalResourceId": self._name,
            "ResourceType": _BOOTSTRAP,
            "ResourceProperties": {**self._properties, **changes},
        }
        self._function.invoke(event)
        answer = self._answers.pop(request_id, None)
        echoed = ("StackId", "RequestId", "LogicalResourceId")
        return answer if answer and all(answer[key] == event[key] for key in echoed) else None

    def _take_answer(self, request: Request) -> Response:
        # The real URL is presigned for a PUT with no content type.
        if request.method != "PUT" or request.header("content-type"):
            return Response(403)
        if len(request.body) <= MAX_ANSWER_BYTES:
            self._answers[request.path.removeprefix("/")] = json.loads(request.body)
        return Response(200)
