"""Environment variables that keep a test's Ray processes on the loopback interface, and silent."""

import secrets

from clustergym.core.files import cache_folder


def loopback_only(home):
    # Without this file, Ray asks cloud metadata hosts where it runs, even with usage reporting off.
    (home / "ray_bootstrap_config.yaml").write_text("max_workers: 1\n")
    return {
        "HOME": str(home),
        "CLUSTERGYM_CACHE": str(cache_folder()),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this makes a node's address 127.0.0.1
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "off",  # no URL, or `ray start` would report that reporting is off
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
