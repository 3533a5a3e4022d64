import configparser
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import yaml

from riskrace.cli.arguments import build_parser
from tests.daemons import environment
from tests.deploy.files import DEPLOY, run
from tests.support import free_port, program

UNIT = DEPLOY / "systemd/riskrace.service"
SECRETS = {"RISKRACE_TOKEN": "a-secret", "GRAFANA_PASSWORD": "another"}


def compose_config(secrets):
    command = [program("docker-compose"), "--file", DEPLOY / "compose/compose.yaml", "config", "--format", "json"]
    return subprocess.run(command, env={"PATH": os.environ["PATH"]} | secrets, capture_output=True, text=True)


def test_systemd_accepts_the_unit_and_rates_it_hardened():
    verify = subprocess.run([program("systemd-analyze"), "verify", UNIT], capture_output=True, text=True)
    assert (verify.returncode, verify.stdout + verify.stderr) == (0, "")
    assert " OK" in run(program("systemd-analyze"), "security", "--offline=true", "--threshold=15", UNIT)


def test_the_units_command_notifies_once_it_is_ready_and_saves_in_its_state_folder(tmp_path):
    unit, listen = configparser.ConfigParser(strict=False, interpolation=None), f"127.0.0.1:{free_port()}"
    unit.read(UNIT)
    assert unit["Service"]["WorkingDirectory"] == f"%S/{unit['Service']['StateDirectory']}"
    variables = {"PATH": str(Path(sys.executable).parent), "NOTIFY_SOCKET": str(tmp_path / "notify")}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(variables["NOTIFY_SOCKET"])
        systemd.settimeout(180)
        command = unit["Service"]["ExecStart"].split()
        with subprocess.Popen(command, cwd=tmp_path, env=environment(listen=listen) | variables) as daemon:
            try:
                assert systemd.recv(100) == b"READY=1"
                assert httpx.get(f"http://{listen}/readyz", trust_env=False).is_success
            finally:
                daemon.terminate()
    assert daemon.returncode == 0 and (tmp_path / "riskrace-state/default.ckpt").exists()


def test_the_compose_stack_is_valid_has_its_files_and_publishes_only_on_loopback():
    config = compose_config(SECRETS)
    assert (config.returncode, config.stderr) == (0, "")
    services = json.loads(config.stdout)["services"]
    assert services.keys() == {"kafka", "producer", "riskrace", "prometheus", "grafana"}
    assert [port["host_ip"] for each in services.values() for port in each.get("ports", [])] == ["127.0.0.1"] * 3
    mounts = [volume["source"] for each in services.values() for volume in each["volumes"] if volume["type"] == "bind"]
    build = services["riskrace"]["build"]
    assert all(Path(path).exists() for path in (*mounts, Path(build["context"], build["dockerfile"])))
    serve = build_parser().parse_args(services["riskrace"]["command"])
    assert [serve.kafka, *serve.topic] == services["producer"]["command"]


@pytest.mark.parametrize("missing", SECRETS)
def test_the_compose_stack_has_no_default_password(missing):
    config = compose_config(SECRETS | {missing: ""})
    assert config.returncode and missing in config.stderr


def test_the_kubernetes_manifests_match_the_apis_schema_and_open_no_port_outside_the_cluster():
    manifests = {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "kubernetes/riskrace.yaml").read_text())}
    for manifest in manifests.values():
        kubernetes_validate.validate(manifest, "1.33", strict=True)
    assert manifests.keys() == {"StatefulSet", "Service", "NetworkPolicy"}
    assert manifests["Service"]["spec"]["clusterIP"] == "None"
    [container] = manifests["StatefulSet"]["spec"]["template"]["spec"]["containers"]
    assert build_parser().parse_args(container["args"]).listen.endswith(f":{container['ports'][0]['containerPort']}")
    probes = [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")]
    assert probes == ["/healthz", "/healthz", "/readyz"]
