# DynamoDB Local, for `serac dev --dynamodb-endpoint http://127.0.0.1:8000` and for
# SERAC_TEST_DYNAMODB_ENDPOINT. The image has Amazon's own licence.
# See docs/reference/local-stack.md.
services:
  dynamodb:
    image: amazon/dynamodb-local
    # Without -sharedDb, each access key and Region would see tables of its own.
    command: -jar DynamoDBLocal.jar -sharedDb -inMemory -disableTelemetry
    ports:
      - 127.0.0.1:8000:8000
