"""The files under deploy/, and a way to run the tools that check them."""

import json
import subprocess
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).parents[2]
DEPLOY = CHECKOUT / "deploy"
DASHBOARD = DEPLOY / "grafana/dashboards/riskrace.json"


def read_yaml(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def rules():
    return [rule for group in read_yaml("prometheus/alerts.yml")["groups"] for rule in group["rules"]]


def panels():
    return [panel for panel in json.loads(DASHBOARD.read_text())["panels"] if panel["type"] != "row"]


def run(*command, **options):
    """The output of a command that must succeed."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
