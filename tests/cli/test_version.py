from importlib.metadata import version

from typer.testing import CliRunner

from clustergym.cli import app


def test_the_version_is_the_installed_one():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"clustergym {version('clustergym')}\n")
