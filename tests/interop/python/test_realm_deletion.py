import time
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest
from pyiceberg.catalog import load_catalog

from rig.realm import Realm


def item_count(stack):
    env = stack.settings["function_env"]
    session = boto3.Session(env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"])
    endpoint = env["AWS_ENDPOINT_URL_DYNAMODB"]
    dynamodb = session.client("dynamodb", env["AWS_REGION"], endpoint_url=endpoint)
    page = dynamodb.scan(TableName=env["SERAC_TABLE"], Select="COUNT")
    assert "LastEvaluatedKey" not in page
    return page["Count"]


def test_writes_through_cached_settings_are_erased_too(stack):
    before = item_count(stack)
    realm = Realm(stack, "doomed")
    realm.create_catalog("lake")
    token = realm.as_root("token")["access_token"]
    catalog = load_catalog("doomed", **realm.pyiceberg("lake"), token=token)

    with ThreadPoolExecutor() as pool:
        deletion = pool.submit(realm.operate, "delete", typed="doomed\n")
        with pytest.raises(Exception, match="Missing or invalid realm"):
            for number in range(120):
                catalog.create_namespace(f"ns{number}")
                time.sleep(1)
        assert not deletion.done()
        assert deletion.result()["items"] > number > 0
    assert item_count(stack) == before
