"""Running a command that must succeed."""

import os
import subprocess


def run(*command, stdin="", cwd=None, environment=os.environ, **variables):
    """Its standard output. `variables` are added to the environment."""
    env = {**environment, **variables}
    done = subprocess.run(command, input=stdin, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout
