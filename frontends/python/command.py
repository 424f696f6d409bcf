#!python
"""The `satura` command of a wheel: runs the program that lies in the package, without importing the package."""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("satura")
if package is None or package.origin is None:
    sys.exit("satura: the Python package is missing; install it again")
signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
os.execv(os.path.join(os.path.dirname(package.origin), "satura"), ["satura", *sys.argv[1:]])
