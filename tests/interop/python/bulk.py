"""Many files at once, with the local stack's own keys."""

import http.client
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

WRITERS = 8


def append_files(table, locations):
    """One snapshot that names the files. It does not look at them."""
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        for location in locations:
            append.append_data_file(
                DataFile.from_args(
                    content=DataFileContent.DATA,
                    file_path=location,
                    file_format=FileFormat.PARQUET,
                    partition=Record(),
                    record_count=1,
                    file_size_in_bytes=4,
                )
            )


def put_all(stack, locations, content):
    """`content` gives the bytes for a location."""
    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(lambda n: _put(stack, locations[n::WRITERS], content), range(WRITERS)))


def _put(stack, locations, content):
    """Over one connection. A client library would take most of the judge's time."""
    env = stack.settings["function_env"]
    keys = Credentials(env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"])
    signer, endpoint = S3SigV4Auth(keys, "s3", "us-east-1"), env["AWS_ENDPOINT_URL_S3"]
    connection = http.client.HTTPConnection(urlsplit(endpoint).netloc)
    for location in locations:
        path, body = location.removeprefix("s3:/"), content(location)
        request = AWSRequest("PUT", endpoint + path, data=body)
        signer.add_auth(request)
        connection.request("PUT", path, body, dict(request.headers))
        reply = connection.getresponse()
        assert (reply.read(), reply.status) == (b"", 200)
