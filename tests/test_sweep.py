"""`activereg sweep`, on local cores and on a real cluster bound to loopback."""

import csv
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from loopback import cluster_without_activereg, local_cluster
from matplotlib.image import imread
from tiny_notebooks import wait_until, write_notebook

from activereg import resources
from activereg.cli import main
from activereg.runner import cluster
from activereg.runner.notebook import Job
from activereg.runner.snapshot import Snapshot

# Each run leaves a mark, waits while a file tells it to, and fails on seed 13.
STEPS = [
    "os.mkdir(f'{marks}/{seed}-{os.getpid()}')",
    "while os.path.exists(f'{marks}/hold-{seed}'): time.sleep(0.05)",
    "claim('sum', seed + int(open(file).read()), 1000 // (13 - seed), note); figure('picture', str(seed))",
]


@pytest.fixture
def marks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "marks").mkdir()
    (tmp_path / "input.txt").write_text("10")
    parameters = f"seed = 0\nnote = ''\nfile = 'input.txt'\nmarks = {str(tmp_path / 'marks')!r}"
    write_notebook(tmp_path / "tiny.ipynb", parameters, *STEPS)
    return tmp_path / "marks"


def command(seeds, *more):
    return ["sweep", "tiny.ipynb", "-p", f"seed={seeds}", "-p", "note==$^$+1", "--out", "out", *more]


def started(marks):
    return sorted(int(mark.name.split("-")[0]) for mark in marks.glob("[0-9]*"))


def listening_hosts():
    hosts = set()
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            hosts |= {each.laddr.ip for each in process.net_connections() if each.status == "LISTEN"}
    return hosts


def table():
    with open("out/claims.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_killed_sweep_resumes_and_a_failed_run_costs_nothing_else(marks, capsys):
    (marks / "hold-1").touch()
    with tempfile.TemporaryDirectory() as scratch:  # for what a kill leaves behind
        killed = [sys.executable, "-m", "activereg", *command("0,1,13", "-j", "1")]
        with subprocess.Popen(killed, env=os.environ | {"TMPDIR": scratch}) as process:
            wait_until(lambda: 1 in started(marks) and list(Path("out").glob("runs/*/tiny.ipynb")))
            for each in [process, *psutil.Process(process.pid).children()]:
                each.kill()
    (marks / "hold-1").unlink()

    assert main(command("0,1,13", "-j", "2")) == 1
    assert started(marks) == [0, 1, 1, 13]
    assert "seed=13 note==$^$+1 failed in cell 7" in capsys.readouterr().err
    rows = table()
    measured = [(row["seed"], row["measured"], row["verdict"]) for row in rows]
    assert measured == [("0", "10.0", "holds"), ("1", "11.0", "holds"), ("13", "", "error")]
    assert "ZeroDivisionError" in rows[2]["error"]
    assert rows[0]["note"] == rows[0]["statement"] == "'=$^$+1"
    assert Path("out", rows[1]["run"], "picture.png").read_text() == "1"
    assert imread("out/summary.png").std() > 0

    assert main(command("1,0")) == 0
    assert started(marks) == [0, 1, 1, 13]
    assert table() == [rows[1], rows[0]]


def test_a_run_is_known_by_its_parameters_notebook_library_and_files(marks, tmp_path, monkeypatch):
    def key(source="pass", **parameters):
        notebook = write_notebook(tmp_path / "one.ipynb", "seed = 0\nfile = 'input.txt'", source)
        with tempfile.TemporaryDirectory() as folder:
            return Snapshot(Path(folder)).add(Job(notebook, parameters))[0]

    for name in ("package/resources.py", "data/table.csv"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("1")
    monkeypatch.setattr(resources, "__file__", str(tmp_path / "package/resources.py"))
    monkeypatch.setattr(resources, "DATA", tmp_path / "data")
    assert key() == key(seed=0)
    keys = [key(), key(seed=1), key("other = 1")]
    for name in ("input.txt", "package/resources.py", "data/table.csv"):
        (tmp_path / name).write_text("2")
        keys.append(key())
    assert len(set(keys)) == len(keys)


def test_a_file_outside_the_working_folder_is_copied_too(marks, tmp_path):
    snapshot = Snapshot(tmp_path / "snapshot")
    notebook = write_notebook(tmp_path / "one.ipynb", "files = ['']")
    _, job = snapshot.add(
        Job(notebook, {"files": [str(tmp_path / "input.txt"), "marks/../input.txt", "word"]})
    )
    (tmp_path / "input.txt").unlink()
    *copies, word = job.parameters["files"]
    assert [(snapshot.inputs / name).read_text() for name in copies] == ["10", "10"]
    assert word == "word"


def test_a_cluster_survives_a_lost_worker_and_needs_none_of_our_files(marks, tmp_path, capsys):
    assert main(command("0", "-j", "1")) == 0
    local = table()
    Path("out").rename("local")
    # The workers' own activereg is broken, and the input file goes once the sweep has read it.
    (tmp_path / "theirs/activereg").mkdir(parents=True)
    (tmp_path / "theirs/activereg/__init__.py").write_text("raise ImportError('another version')")
    env = {"PYTHONPATH": str(tmp_path / "theirs")}
    (marks / "hold-1").touch()
    with (
        local_cluster(2, tmp_path, env=env) as workers,
        ThreadPoolExecutor() as background,
    ):
        status = background.submit(main, command("0,1", "--scheduler", workers.scheduler_address))
        try:
            wait_until(
                lambda: status.done() or (1 in started(marks) and list(Path("out").glob("runs/*/tiny.ipynb")))
            )
            Path("input.txt").unlink()
            assert listening_hosts() == {"127.0.0.1"}
            busy = next(worker for worker in workers.scheduler.workers.values() if worker.processing)
            os.kill(busy.pid, signal.SIGKILL)
        finally:
            (marks / "hold-1").unlink()
        assert status.result() == 0
    assert f"Lost the worker {busy.address}" in capsys.readouterr().err
    assert started(marks) == [0, 0, 1, 1]
    assert table()[0] == local[0]
    assert table()[1]["measured"] == "11.0"


def test_a_cluster_needs_only_our_dependencies(marks, tmp_path):
    with cluster_without_activereg(tmp_path / "cluster") as address:
        assert main(command("0", "--scheduler", address)) == 0
    assert table()[0]["measured"] == "10.0"


def test_encryption_without_certificates_is_refused(marks, capsys):
    with local_cluster(0, marks.parent) as empty:
        assert main(command("0", "--scheduler", empty.scheduler_address.replace("tcp", "tls"))) == 2
    assert "needs certificates" in capsys.readouterr().err


def test_a_cluster_without_workers_is_given_up(marks, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "WORKER_TIMEOUT", 0)
    with local_cluster(0, marks.parent) as empty:
        assert main(command("0", "--scheduler", empty.scheduler_address)) == 1
    assert "no workers" in capsys.readouterr().err
    assert [row["error"] for row in table()] == ["was not run"]
