"""The orders that judges give. README.md lists them."""

import json
from pathlib import Path
from typing import Any

from gateway import schedule
from gateway.deployment import Account, Stack
from gateway.resource_policy import Origin
from gateway.template import STACK, Refused
from gateway.web import Request, Response, Server

WORKER, MAINTENANCE = "WorkerFunction", "MaintenanceFunction"


class Control:
    """Orders are for the stack that was deployed last, which `dev.json` describes."""

    def __init__(
        self, account: Account, dev: dict[str, Any], template: Path, binaries: Path
    ) -> None:
        self._account = account
        self._dev = dev
        self._defaults = {"template": template, "functions": binaries}
        self._stacks = {STACK: Stack(account, STACK)}
        self._stack = self._stacks[STACK]
        self._url = Server(self._answer).url

    def deploy(self, order: dict[str, Any]) -> None:
        name, order = order.get("stack", self._stack.name), self._defaults | order
        stack = self._stacks.get(name) or Stack(self._account, name)
        self._stacks[name] = stack
        parameters = {"CatalogName": self._dev["catalog"], **order.get("parameters", {})}
        stack.deploy(Path(order["template"]), Path(order["functions"]), parameters)
        self._stack = stack
        self._describe()

    def stop(self) -> None:
        for stack in self._stacks.values():
            stack.stop()

    def _describe(self) -> None:
        template = self._stack.version.template
        outputs, root = template.outputs(), {}
        if secret := outputs.get("RootCredentialsArn"):
            stored = self._account.backend.client("secretsmanager").get_secret_value(
                SecretId=secret
            )
            root = json.loads(stored["SecretString"])
        variables = template.properties("CatalogFunction")["Environment"]["Variables"]
        described = self._dev | root
        described |= {
            "url": self._stack.url,
            "catalog": outputs["CatalogName"],
            "s3_endpoint": self._account.aws.url,
            "function_env": self._dev["function_env"] | variables,
            "outputs": outputs,
            "control_url": self._url,
        }
        file = self._account.logs / "dev.json.new"
        file.write_text(json.dumps(described, indent=2))
        file.rename(file.with_name("dev.json"))

    def _answer(self, request: Request) -> Response:
        try:
            result = self._obey(request.path.split("/")[1:], json.loads(request.body or "{}"))
        except Refused as refusal:
            return Response(409, str(refusal).encode())
        return Response(200, json.dumps(result).encode())

    def _obey(self, words: list[str], order: dict[str, Any]) -> object:
        account, stack = self._account, self._stack
        match words:
            case ["kill"]:
                return stack.version.stop()
            case ["kill", "one"]:
                return sum(function.kill_one() for function in stack.version.functions.values())
            case ["bootstrap", request_type]:
                return stack.bootstrap(request_type, order)
            case ["stream"] | ["stream", "again"]:
                return stack.deliver(stack.version, WORKER, again="again" in words)
            case ["former"]:
                return {"url": stack.former_url}
            case ["former", "stream"]:
                return stack.deliver(stack.former, WORKER)
            case ["schedule"]:
                return schedule.fire(stack.version.template, stack.version.functions[WORKER])
            case ["maintenance", "stream"]:
                return stack.deliver(stack.version, MAINTENANCE)
            case ["maintenance", "schedule"]:
                return schedule.fire(stack.version.template, stack.version.functions[MAINTENANCE])
            case ["keys"]:
                signer = account.aws.assume_role(**order)
                return {it: getattr(signer, it) for it in ("key_id", "secret", "token", "user_id")}
            case ["deploy"]:
                self.deploy(order)
            case ["delete"]:
                stack.delete()
                del self._stacks[stack.name]
            case ["concurrency"]:
                account.concurrency.limit = order["limit"]
            case ["origin"]:
                account.surroundings.origin = Origin(**order)
            case ["unzip"]:
                account.surroundings.unzips = order["on"]
            case ["terse-errors"]:
                account.surroundings.terse_errors = order["on"]
            case _:
                raise Refused(f"there is no order {'/'.join(words)}")
        return None
