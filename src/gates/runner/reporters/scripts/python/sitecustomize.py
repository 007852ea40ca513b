"""Python imports this as it starts. It hands over to `_galley_hooks`, and has to be valid in Python 2 as well."""

import os
import sys

if sys.version_info[:2] >= (3, 6):
    _folder = os.path.dirname(__file__)
    with open(os.path.join(_folder, "_galley_hooks.py"), "rb") as _file:
        # Tools that measure coverage pass over code whose file name is in angle brackets.
        _code = compile(_file.read(), "<galley>", "exec")
    exec(_code, {"__name__": "_galley_hooks", "FOLDER": _folder})  # noqa: S102
