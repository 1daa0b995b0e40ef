"""What IAM would be asked about each AWS request."""

import json
import urllib.parse
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from gateway.iam import Access
from gateway.template import ACCOUNT, REGION
from gateway.web import Request

# A transaction has no permission of its own. It needs that of each of its actions.
_IN_TRANSACTION = {
    "ConditionCheck": "ConditionCheckItem",
    "Delete": "DeleteItem",
    "Get": "GetItem",
    "Put": "PutItem",
    "Update": "UpdateItem",
}


def needed_by(service: str, request: Request) -> list[Access]:
    readers = {
        "dynamodb": _dynamodb,
        "events": _events,
        "s3": _s3,
        "secretsmanager": _secrets,
        "sts": _sts,
    }
    return list(readers[service](request))


def _operation(request: Request) -> str:
    return request.header("x-amz-target").rpartition(".")[2]


def _dynamodb(request: Request) -> Iterator[Access]:
    def access(action: str, table: str, part: Any) -> Access:
        arn = f"arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/{table}"
        return Access(f"dynamodb:{action}", arn, {"dynamodb:LeadingKeys": list(_partitions(part))})

    body = json.loads(request.body)
    if "TransactItems" in body:
        for kind, part in (pair for item in body["TransactItems"] for pair in item.items()):
            yield access(_IN_TRANSACTION[kind], part["TableName"], part)
    elif "RequestItems" in body:
        for table, part in body["RequestItems"].items():
            yield access(_operation(request), table, part)
    else:
        yield access(_operation(request), body.get("TableName", "*"), body)


def _partitions(node: Any) -> Iterator[str]:
    match node:
        case {"pk": {"S": partition}}:
            yield partition
        case dict():
            yield from _partitions(list(node.values()))
        case list():
            for child in node:
                yield from _partitions(child)


def _events(request: Request) -> Iterator[Access]:
    for entry in json.loads(request.body)["Entries"]:
        bus = f"arn:aws:events:{REGION}:{ACCOUNT}:event-bus/{entry['EventBusName']}"
        yield Access(f"events:{_operation(request)}", bus)


def _secrets(request: Request) -> Iterator[Access]:
    body = json.loads(request.body)
    secret = body.get("SecretId") or body["Name"]
    # Secrets Manager ends each ARN with six characters of its own choosing.
    arn = f"arn:aws:secretsmanager:{REGION}:{ACCOUNT}:secret:{secret}-AbCdEf"
    action = f"secretsmanager:{_operation(request)}"
    yield Access(action, secret if secret.startswith("arn:") else arn)


def _sts(request: Request) -> Iterator[Access]:
    form = dict(urllib.parse.parse_qsl(request.body.decode()))
    audiences = [value for key, value in form.items() if key.startswith("Audience.")]
    role = form.get("RoleArn", "*")
    yield Access(f"sts:{form['Action']}", role, {"sts:IdentityTokenAudience": audiences})
    if any(key.startswith("Tags.") for key in form):
        yield Access("sts:TagSession", role)


def _s3(request: Request) -> Iterator[Access]:
    def access(action: str, path: str) -> Access:
        return Access(f"s3:{action}", f"arn:aws:s3:::{path}")

    path = urllib.parse.unquote(request.path).removeprefix("/")
    bucket, _, key = path.partition("/")
    query = urllib.parse.parse_qs(request.query, keep_blank_values=True)
    reads = request.method in ("GET", "HEAD")
    version = "Version" if "versionId" in query else ""
    if source := request.header("x-amz-copy-source"):
        source, named, _ = source.partition("?versionId=")
        action = "GetObjectVersion" if named else "GetObject"
        yield access(action, urllib.parse.unquote(source).removeprefix("/"))
    if request.header("x-amz-tagging"):
        yield access("PutObjectTagging", path)
    if "delete" in query:
        for element in ElementTree.fromstring(request.body).iterfind(".//{*}Object"):
            action = "DeleteObjectVersion" if element.findtext("{*}VersionId") else "DeleteObject"
            yield access(action, f"{bucket}/{element.findtext('{*}Key')}")
    elif not key and not reads:
        yield access("DeleteBucket" if request.method == "DELETE" else "CreateBucket", bucket)
    elif not key:
        special = {
            "location": "GetBucketLocation",
            "uploads": "ListBucketMultipartUploads",
            "versions": "ListBucketVersions",
        }
        yield access(next((special[it] for it in query if it in special), "ListBucket"), bucket)
    elif reads:
        action = "ListMultipartUploadParts" if "uploadId" in query else f"GetObject{version}"
        yield access(action, path)
    elif request.method == "DELETE":
        action = "AbortMultipartUpload" if "uploadId" in query else f"DeleteObject{version}"
        yield access(action, path)
    else:
        yield access("PutObject", path)
