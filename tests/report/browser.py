"""Opens a page in headless Chromium, and asks it what it shows."""

import json
import re
import shutil
from html import unescape
from pathlib import Path

from launch import execute

CHROMIUM = shutil.which("chromium")
OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
]
PROBE = Path(__file__).with_name("probe.js").read_text()


def ask(page, folder, width=1280, **questions):
    """Each question is a JavaScript expression, which may use the functions of probe.js.

    Also checks what holds for every page: no error, no wider than the window, and no NaN.
    """
    asked = ", ".join(f"{name}: {expression}" for name, expression in questions.items())
    probe = f"<script>{PROBE}\nanswerOnLoad(() => ({{{asked}}}));</script>"
    path = folder / "probed.html"
    path.write_text(page.replace("</head>", probe + "</head>", 1))
    # The sandbox does not start as root, or in most containers.
    command = [CHROMIUM, "--headless", "--no-sandbox", "--disable-gpu", *OFFLINE]
    command += [f"--user-data-dir={folder / 'profile'}", f"--window-size={width},900"]
    result = execute([*command, "--dump-dom", path.as_uri()], {"HOME": str(folder)}, timeout=120)
    found = re.search(r'data-answers="([^"]*)"', result.stdout.decode())
    assert found, result.stderr
    answers = json.loads(unescape(found[1]))
    assert answers.pop("flaws") == []
    return answers
