"""A real S3 server: SeaweedFS on loopback. Import the fixtures `s3_server` and `s3_url` to use it."""

import json
import secrets
import subprocess
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import eventually, free_port, program

BUCKET = "riskrace"


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    """An s3fs client for a running server, whose address and keys are meanwhile in the environment."""
    s3fs = pytest.importorskip("s3fs")
    weed, folder = program("weed"), tmp_path_factory.mktemp("s3")
    key, secret = "riskrace", secrets.token_hex(16)
    identity = {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    options = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.peers": "none",  # leads at once
        "master.volumeSizeLimitMB": 512,
        "volume.max": 32,
        "s3": "true",
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
    }
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    environment = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(folder / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(folder / "none"),
        "no_proxy": "127.0.0.1",
    }
    command = [weed, "server", *(f"-{name}={value}" for name, value in options.items())]
    with (
        pytest.MonkeyPatch.context() as patch,
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):

        def listening():
            assert server.poll() is None, (folder / "log").read_text()[-2000:]
            with suppress(OSError), urllib.request.urlopen(f"{endpoint}/status", timeout=2):
                return True

        try:
            for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
                patch.delenv(name, raising=False)
            for name, value in environment.items():
                patch.setenv(name, value)
            eventually(listening)
            s3fs.S3FileSystem.clear_instance_cache()
            client = s3fs.S3FileSystem(use_listings_cache=False)
            client.mkdir(BUCKET)
            for _ in range(2):  # once it has a volume, the server stalls writes until it is 15 s old
                client.pipe_file(f"{BUCKET}/ready", b"ready" * 1000)
            yield client
        finally:
            s3fs.S3FileSystem.clear_instance_cache()
            server.kill()
            for port in ports.values():
                for socket in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                    socket.unlink()


@pytest.fixture
def s3_url(s3_server):
    """An empty place for state."""
    return f"s3://{BUCKET}/{secrets.token_hex(8)}"
