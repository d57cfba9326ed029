"""The files under deploy/, checked with no cluster and no container engine."""

import os
import re
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from typer.main import get_command

from sfumato.cli import app
from sfumato.settings import Settings

DEPLOY = Path(__file__).parents[1] / "deploy"


def output_of(*command, **variables):
    return subprocess.check_output(command, env={"PATH": os.environ["PATH"]} | variables)


def assert_is_a_command(arguments):
    name, *options = arguments
    get_command(app).commands[name].make_context(name, options)


def test_every_variable_is_a_setting():
    text = "".join(path.read_text() for path in DEPLOY.rglob("*.yaml"))
    assert set(map(str.lower, re.findall(r"SFUMATO_(\w+)", text))) <= Settings.model_fields.keys()


@pytest.mark.external
@pytest.mark.parametrize("overlay", ["base", "gpu"])
def test_the_manifests_fit_the_schemas_of_kubernetes(overlay):
    rendered = output_of("kubectl", "kustomize", DEPLOY / "kubernetes" / overlay)
    resources = list(yaml.safe_load_all(rendered))
    for resource in resources:
        kubernetes_validate.validate(resource, "1.37", strict=True)
    pods = [one["spec"]["template"]["spec"] for one in resources if one["kind"] == "Deployment"]
    assert len(pods) == 2
    for pod in pods:
        (container,) = pod["containers"]
        assert_is_a_command(container["args"])
        assert pod["securityContext"]["runAsNonRoot"]
        assert container["resources"]["limits"].keys() >= {"cpu", "memory"}


@pytest.mark.external
def test_compose_reads_its_file():
    secrets = dict.fromkeys(("SFUMATO_API_KEY", "POSTGRES_PASSWORD", "S3_SECRET"), "secret")
    rendered = output_of(
        "docker-compose", "-f", DEPLOY / "compose/compose.yaml", "config", **secrets
    )
    services = yaml.safe_load(rendered)["services"]
    for name in ("api", "worker"):
        assert_is_a_command(services[name]["command"])
    assert [name for name, service in services.items() if "ports" in service] == ["proxy"]


@pytest.mark.external
def test_caddy_reads_its_file(tmp_path):
    variables = {"DOMAIN": "localhost", "HOME": str(tmp_path)}
    assert b"reverse_proxy" in output_of(
        "caddy", "adapt", "--config", DEPLOY / "compose/Caddyfile", **variables
    )
