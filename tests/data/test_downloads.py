"""Named data, downloaded from a server on loopback."""

import errno
import hashlib
import json
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import command, install, invoke

CONTENT = b"0.31 0.01\n"
PLUGIN = """
    class Density(bacon.Observable):
        def __call__(self, prediction, nuisance):
            return [prediction.cosmology.Omega_m]

    def load(folder):
        value, error = np.loadtxt(folder / "mine" / "density.txt")
        return bacon.DataVector(observable=Density(), values=[value], covariance=[[error**2]])

    @bacon.hookimpl
    def bacon_data():
        file = bacon.RemoteFile("mine/density.txt", "{url}", "{checksum}")
        return [bacon.NamedData(name="density", credit="Made up", files=(file,), load=load)]
"""
PREDICT = "predict lcdm Omega_m=0.33 --data density --json"


@pytest.fixture
def server(tmp_path):
    (tmp_path / "public").mkdir()
    (tmp_path / "public" / "file").write_bytes(CONTENT)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "public")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site(server, tmp_path, monkeypatch):
    monkeypatch.setenv("BACON_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    url = f"http://127.0.0.1:{server.server_port}/file"
    source = PLUGIN.format(url=url, checksum=hashlib.sha256(CONTENT).hexdigest())
    return install(tmp_path / "site", "density", source)


def is_at_hand(site):
    listed = json.loads(command("data --json", site=site).stdout)
    return next(one["at_hand"] for one in listed if one["name"] == "density")


def stop(server):
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(server, site):
    assert not is_at_hand(site)
    assert json.loads(command(PREDICT, site=site).stdout)["chi2"] == pytest.approx(4)
    stop(server)
    assert is_at_hand(site)
    command(PREDICT, site=site)


def test_offline_it_says_which_file_to_put_where(server, site, tmp_path):
    stop(server)
    message = command(PREDICT, status=1, site=site).stderr
    assert f"127.0.0.1:{server.server_port}/file" in message
    assert str(tmp_path / "data" / "mine" / "density.txt") in message


def test_a_changed_file_is_neither_kept_nor_written_over(site, tmp_path):
    (tmp_path / "public" / "file").write_bytes(b"0.5 0.01\n")
    assert "checksum differs" in command(PREDICT, status=1, site=site).stderr
    own = tmp_path / "data" / "mine" / "density.txt"
    assert not list(own.parent.iterdir())
    own.write_text("my own")
    assert "is not the published file" in command(PREDICT, status=1, site=site).stderr
    assert own.read_text() == "my own"


def test_overlapping_sets_are_refused_before_any_download(tmp_path, monkeypatch):
    monkeypatch.setenv("BACON_DATA", str(tmp_path))
    result = invoke("predict", "lcdm", "--data", "kids-1000,kids-1000-xi", status=1)
    assert "both measure the galaxies of KiDS-1000" in result.stderr


def test_others_can_read_a_download_in_a_shared_folder(site, tmp_path):
    folder = tmp_path / "data" / "mine"
    folder.mkdir(parents=True)
    folder.chmod(0o755)
    command(PREDICT, site=site)
    assert (folder / "density.txt").stat().st_mode & 0o777 == 0o644


def test_a_failed_download_says_why(site, tmp_path, monkeypatch):
    (tmp_path / "public" / "file").unlink()
    assert "the server answered 404" in command(PREDICT, status=1, site=site).stderr

    def fill_the_disk(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr("pooch.retrieve", fill_the_disk)
    assert "No space left" in invoke("predict", "lcdm", "--data", "union3", status=1).stderr


def test_check_plugin_loads_a_named_set(site):
    assert "have not been downloaded" in command("check-plugin density", site=site).stdout
    command(PREDICT, site=site)
    assert "of the size that LCDM gives" in command("check-plugin density", site=site).stdout
