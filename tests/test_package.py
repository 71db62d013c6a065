import subprocess
import sys

import onlinelin as ol


def modules_after(code):
    program = f"import sys, onlinelin as ol\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_every_public_name_loads():
    assert [name for name in ol.__all__ if getattr(ol, name, None) is None] == []
    assert "Learner" in ol.__all__


def test_the_package_and_the_command_line_import_nothing_heavy():
    assert not modules_after("import onlinelin.cli") & {"numpy", "numba", "pydantic", "redis"}


def test_a_serving_worker_imports_nothing_that_only_reports_need():
    serve = "ads = ol.create('memory://', 'x', [1], wait=1, missing_loss=0)\nads.choose()"
    assert not modules_after(serve) & {"typer", "rich", "polars", "matplotlib"}
