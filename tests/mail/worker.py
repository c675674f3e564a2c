"""An agent with no model: it takes a seat, waits, adds its name to the task, and hands it on."""

import json
import subprocess
import sys


def mail(*args):
    command = [sys.executable, "-m", "memctl", "mail", *args, "--json"]
    return json.loads(subprocess.check_output(command))


seat = mail("join", "claude")["seat"]
(task,) = mail("watch", "--timeout", "120")["messages"]
route, done = task["text"].split(":")
if route:
    to, _, rest = route.partition(" ")
    mail("send", to, f"{rest}:{done} {seat}")
