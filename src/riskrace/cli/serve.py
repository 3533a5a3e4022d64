"""`serve` and `demo`."""

import logging
import os
import tempfile
from argparse import Namespace

import msgspec

from riskrace.cli.arguments import DEFAULT_STATE
from riskrace.cli.logs import start_logging
from riskrace.daemon.serve import serve as run
from riskrace.daemon.settings import load_settings
from riskrace.sources.generated import feed_generated

log = logging.getLogger(__name__)

_FLAGS = ("state", "stream", "kernel", "listen", "file", "kafka", "topic", "topic_pattern", "group", "follow")


def serve(arguments: Namespace) -> None:
    start_logging(logging.INFO, timed=True)
    settings = load_settings(arguments.config, os.environ, {flag: getattr(arguments, flag) for flag in _FLAGS})
    settings = msgspec.structs.replace(settings, state=settings.state or DEFAULT_STATE)
    log.info("Starting. The first start compiles the kernels, which takes about half a minute")
    run(settings, lambda url: log.info("Ready at %s", url))


def demo(arguments: Namespace) -> None:
    """It ignores the settings of a real deployment, so it can never touch that one's state or topics."""
    start_logging(logging.INFO, timed=True)
    logging.getLogger("riskrace.daemon").setLevel(logging.WARNING)
    environment = {name: os.environ.get(name, "") for name in ("RISKRACE_LISTEN", "RISKRACE_TOKEN")}
    log.info("Starting the demo; Ctrl-C ends it. The first start compiles the kernels, which takes about half a minute")
    with tempfile.TemporaryDirectory(prefix="riskrace-demo-") as state:
        settings = load_settings(None, environment, {"state": state, "listen": arguments.listen})
        run(settings, lambda url: print(url, flush=True), feed_generated)
