"""Real rspamd and Dovecot with the shipped hooks, on loopback, with nothing that looks anything up."""

import getpass
import grp
import imaplib
import os
import pwd
import shutil
import smtplib
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support import eventually, free_port, program

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES = """
rspamd_config.PILLS = { callback = function(task) return task:get_subject():find('pills') ~= nil end, score = 8 }
rspamd_config:register_symbol({ name = 'GATE', type = 'prefilter', callback = function(task)
  local action = task:get_header('X-Action')
  if action then task:set_pre_result(action, 'as asked') end
end })
"""


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, port, log):
    with log.open("a") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        eventually(lambda: server.poll() is not None or listens(port))
        assert server.poll() is None, log.read_text()
        yield
    finally:
        server.terminate()
        server.wait(30)


@contextmanager
def rspamd(folder, url, settings="", extra=""):
    """Gives a function that scans a mail. Only the riskrace plugin and two rules are loaded."""
    folder.mkdir()
    port = free_port()
    shipped = (DEPLOY / "rspamd/riskrace.conf").read_text().replace("http://127.0.0.1:8750", url)
    (folder / "rules.lua").write_text(RULES)
    with socket.socket(type=socket.SOCK_DGRAM) as resolver, httpx.Client(trust_env=False, timeout=30) as client:
        resolver.bind(("127.0.0.1", 0))
        (folder / "suffixes").write_text("com\norg\n")
        (folder / "rspamd.conf").write_text(f"""
            options {{
              pidfile = "{folder}/pid"; tempdir = "{folder}"; hs_cache_dir = "{folder}"; url_tld = "{folder}/suffixes";
              disable_hyperscan = true; disable_monitoring = true; task_timeout = 8s;
              dns {{ nameserver = ["127.0.0.1:{resolver.getsockname()[1]}"]; }}
            }}
            lang_detection {{ languages_enable = ["en"]; }}
            logging {{ type = "console"; level = "info"; }}
            actions {{ reject = 15; add_header = 6; }}
            lua = "{folder}/rules.lua";
            modules {{ path = "{DEPLOY}/rspamd"; }}
            worker "normal" {{ bind_socket = "127.0.0.1:{port}"; count = 1; }}
            {shipped.replace("add_symbol = false;", settings).replace("symbol_timeout = 0.1", "symbol_timeout = 2")}
            {extra}
        """)
        folders = [f"--var={name}={folder}" for name in ("DBDIR", "RUNDIR", "LOGDIR", "CONFDIR", "LOCAL_CONFDIR")]
        command = [program("rspamd"), "--no-fork", "--insecure", "-c", folder / "rspamd.conf", *folders]

        def scan(raw, **headers):
            return client.post(f"http://127.0.0.1:{port}/checkv2", content=raw, headers=headers).json()

        with running(command, port, folder / "log"):
            yield scan


class Account:
    def __init__(self, imap, lmtp_port):
        self.imap, self.lmtp_port = imap, lmtp_port

    def deliver(self, raw):
        with smtplib.LMTP("127.0.0.1", self.lmtp_port, local_hostname="localhost") as lmtp:
            lmtp.sendmail("ann@example.org", "bob@example.com", raw.replace(b"\n", b"\r\n"))

    def count(self, folder):
        return int(self.imap.select(folder)[1][0])

    def move_newest(self, origin, target):
        before = self.count(target)
        assert self.imap.xatom("MOVE", str(self.count(origin)), target)[0] == "OK"
        assert self.count(target) == before + 1


@contextmanager
def dovecot(url, token=""):
    """Gives one signed-in account."""
    command, _ = program("dovecot"), program("curl")
    owner = pwd.getpwnam("nobody" if os.getuid() == 0 else getpass.getuser())
    group = grp.getgrgid(owner.pw_gid).gr_name
    imap_port, lmtp_port = free_port(), free_port()
    with tempfile.TemporaryDirectory() as name:  # pytest's folders are closed to the user that owns the mail
        folder = Path(name)
        hooks = shutil.copytree(DEPLOY / "dovecot", folder / "hooks")
        (hooks / "riskrace.env").write_text(f"RISKRACE_URL={url}\nRISKRACE_TOKEN={token}\n")
        for path in (folder, hooks, *hooks.iterdir()):
            os.chown(path, owner.pw_uid, owner.pw_gid)
        folder.chmod(0o755)
        (folder / "dovecot.conf").write_text(f"""
            base_dir = {folder}/run
            state_dir = {folder}/state
            log_path = /dev/stderr
            protocols = imap lmtp
            listen = 127.0.0.1
            hostname = localhost
            ssl = no
            first_valid_uid = 1
            default_login_user = {owner.pw_name}
            default_internal_user = {owner.pw_name}
            default_internal_group = {group}
            mail_location = maildir:~/Maildir
            passdb {{\n driver = static\n args = password=secret\n}}
            userdb {{\n driver = static\n args = uid={owner.pw_uid} gid={owner.pw_gid} home={folder}/home\n}}
            service anvil {{\n chroot =\n}}
            service imap-login {{\n chroot =\n inet_listener imap {{\n port = {imap_port}\n}}\n}}
            service lmtp {{\n inet_listener lmtp {{\n port = {lmtp_port}\n}}\n}}
            namespace inbox {{
              inbox = yes
              mailbox Junk {{\n auto = create\n}}
              mailbox Trash {{\n auto = create\n}}
              mailbox Archive {{\n auto = create\n}}
              mailbox Papierkorb {{\n auto = create\n special_use = \\Trash\n}}
            }}
            {(hooks / "95-riskrace.conf").read_text().replace("/etc/dovecot/riskrace", str(hooks))}
        """)
        subprocess.run([program("sievec"), "-c", folder / "dovecot.conf", hooks], check=True)
        with running([command, "-F", "-c", folder / "dovecot.conf"], imap_port, folder / "log"):
            try:
                with imaplib.IMAP4("127.0.0.1", imap_port, timeout=30) as imap:
                    imap.login("bob@example.com", "secret")
                    yield Account(imap, lmtp_port)
            finally:
                print((folder / "log").read_text())
