"""The logger through which judgewatch speaks while it works."""

import logging

log = logging.getLogger("judgewatch")
