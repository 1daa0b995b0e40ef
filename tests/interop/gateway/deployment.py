"""A stack's life: its creation, updates, rollbacks and deletion."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gateway import cloudformation
from gateway.aws_proxy import AwsProxy
from gateway.backend import Backend
from gateway.cloudformation import CustomResource
from gateway.findings import Findings
from gateway.lambdas import Concurrency, Config, Function
from gateway.rest_api import RestApi, Surroundings
from gateway.stream import StreamMapping
from gateway.template import Refused, Template, read
from gateway.web import Server


@dataclass
class Account:
    """What its stacks share, and what outlives them."""

    backend: Backend
    aws: AwsProxy
    surroundings: Surroundings
    violations: Findings
    logs: Path
    #: The words in front of a function's binary, such as an emulator.
    runner: Sequence[str]
    requests_per_instance: int
    concurrency: Concurrency = field(default_factory=Concurrency)
    #: The stack that has each SSM parameter.
    parameters: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Version:
    """What one deployment made of a stack."""

    template: Template
    functions: Mapping[str, Function]
    bootstrap: CustomResource
    api: RestApi

    def stop(self) -> int:
        return sum(function.kill_all() for function in self.functions.values())


class Stack:
    def __init__(self, account: Account, name: str) -> None:
        self.name = name
        self._account = account
        self._suffix = secrets.token_hex(6)
        self._version: Version | None = None
        self._former: Version | None = None
        self._physical_id: str | None = None
        self._streams: dict[str, StreamMapping] = {}
        self._server = Server(lambda request: self.version.api.answer(request))
        self._former_server = Server(lambda request: self.former.api.answer(request))

    @property
    def version(self) -> Version:
        if not self._version:
            raise Refused(f"the stack {self.name} does not exist")
        return self._version

    @property
    def url(self) -> str:
        return f"{self._server.url}/{self.version.api.stage}"

    @property
    def former(self) -> Version:
        """What the last update replaced. On AWS its instances go on beside the new ones."""
        if not self._former:
            raise Refused(f"the stack {self.name} has not been updated")
        return self._former

    @property
    def former_url(self) -> str:
        return f"{self._former_server.url}/{self.former.api.stage}"

    def deploy(self, path: Path, binaries: Path, overrides: Mapping[str, str]) -> None:
        """Creates or updates it. Like `sam deploy`, it keeps the parameters that are not given."""
        account, before = self._account, self._version
        kept = before.template.parameters if before else {}
        kept = {name: it for name, it in kept.items() if name in read(path)["Parameters"]}
        template = Template(path, {**kept, **overrides}, self.name, self._suffix)
        had = before.template.names() if before else []
        made = [name for name in template.names() if name not in had]
        if before:
            template.reported |= before.template.reported
            for name in set(template.names()) - set(made):
                if cloudformation.is_replaced(before.template, template, name):
                    raise ValueError(f"the update would replace {name}")
        for claim in _ssm_parameters(template):
            if account.parameters.get(claim, self.name) != self.name:
                raise Refused(f"{claim} already exists in stack {account.parameters[claim]}")

        for name in made:
            cloudformation.create(template, name, account.backend)
        account.aws.set_roles(self.name, template)
        names = template.of_type("AWS::Lambda::Function")
        functions = {name: self._function(template, binaries, name) for name in names}
        previous = before.api if before else None
        api = RestApi(template, functions.values(), account.surroundings, previous)
        after = Version(template, functions, CustomResource(template, functions), api)
        try:
            self._bootstrap(before, after)
        except Refused:
            self._roll_back(before, after, made)
            raise
        self._switch(after)

    def delete(self) -> None:
        _check(self.bootstrap("Delete", {}))
        self._switch(None)
        self._server.stop()
        self._former_server.stop()

    def bootstrap(self, request_type: str, changes: Mapping[str, Any]) -> Any:
        return self.version.bootstrap.send(request_type, self._physical_id, changes)

    def deliver(self, version: Version, function: str, *, again: bool = False) -> dict[str, int]:
        mapping = self._streams.setdefault(function, StreamMapping(self._account.backend))
        return mapping.deliver(version.template, version.functions[function], again=again)

    def stop(self) -> None:
        for version in filter(None, (self._version, self._former)):
            version.stop()

    def _bootstrap(self, before: Version | None, after: Version) -> None:
        if before and before.bootstrap.properties == after.bootstrap.properties:
            return
        answer = after.bootstrap.send("Update" if before else "Create", self._physical_id, {})
        if answer and not before:
            self._physical_id = answer["PhysicalResourceId"]
        _check(answer)
        if answer["PhysicalResourceId"] != self._physical_id:
            raise ValueError("the update would replace the bootstrap")
        data = answer.get("Data", {})
        after.template.reported |= {f"{after.bootstrap.name}.{key}": data[key] for key in data}

    def _roll_back(self, before: Version | None, after: Version, made: list[str]) -> None:
        account = self._account
        if before:
            account.aws.set_roles(self.name, before.template)
            answer = before.bootstrap.send("Update", self._physical_id, {})
        else:
            answer = after.bootstrap.send("Delete", self._physical_id, {})
            account.aws.set_roles(self.name, None)
            self._suffix = secrets.token_hex(6)
        if not answer or answer["Status"] != "SUCCESS":
            account.violations.add(f"the rollback of {self.name} is stuck: {answer}")
        after.stop()
        for name in made:
            cloudformation.delete(after.template, name, account.backend, rolling_back=True)

    def _switch(self, after: Version | None) -> None:
        """Puts `after` into service, and deletes what it does not have."""
        self.stop()
        account, before = self._account, self._version
        self._former, self._version = before, after
        template = after.template if after else None
        account.aws.set_roles(self.name, template)
        account.parameters = {
            **{claim: it for claim, it in account.parameters.items() if it != self.name},
            **dict.fromkeys(_ssm_parameters(template) if template else [], self.name),
        }
        if before:
            for name in set(before.template.names()) - set(template.names() if template else []):
                cloudformation.delete(before.template, name, account.backend, rolling_back=False)

    def _function(self, template: Template, binaries: Path, name: str) -> Function:
        account, function = self._account, template.properties(name)
        permissions = map(template.properties, template.of_type("AWS::Lambda::Permission"))
        own = ("apigateway.amazonaws.com", template.ref(name))
        config = Config(
            name=name,
            arn=template.arn(name),
            runner=account.runner,
            binary=binaries / template.metadata(name)["BuildProperties"]["Binary"],
            environment=function["Environment"]["Variables"]
            | account.aws.environment(function["Role"]),
            gateway_sources=[
                it["SourceArn"]
                for it in permissions
                if (it["Principal"], it["FunctionName"]) == own
            ],
            memory_mb=int(function["MemorySize"]),
            timeout_seconds=int(function["Timeout"]),
            log=account.logs / f"{name}.log",
            requests_per_instance=account.requests_per_instance,
        )
        return Function(config, account.concurrency, account.violations)


def _ssm_parameters(template: Template) -> list[str]:
    return [template.properties(it)["Name"] for it in template.of_type("AWS::SSM::Parameter")]


def _check(answer: Any) -> None:
    if not answer or answer["Status"] != "SUCCESS":
        raise Refused(f"the bootstrap failed: {answer['Reason'] if answer else 'no answer'}")
