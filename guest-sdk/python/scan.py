"""What `hookwall build` runs on the author's own interpreter, which may be an old one."""

import sys

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit("this needs Python 3.10 or later; `uv python install --default` installs one")

from hookwall_scan.report import main

main()
