"""What is kept in `compiled/` gives the same graphs as their YAML, even after damage."""

import shutil
from types import SimpleNamespace

from zerowright.core.graphs.loading import load_workflow
from zerowright.engine.runs import graph_sources
from zerowright.engine.runs.disk_cache import DiskCache


def test_kept_graphs_equal_their_yaml(tmp_path):
    def load(sources):
        return {name: load_workflow(name, sources) for name in sources}

    expected, folder = load(graph_sources.built_in()), tmp_path / "compiled"
    kept = graph_sources.at_commit(SimpleNamespace(files=lambda _: []), "", DiskCache(tmp_path))
    assert load(kept) == load(kept) == expected
    files = list(folder.iterdir())
    assert len(files) == len(expected)
    for file in files:
        file.write_bytes(file.read_bytes()[:20] + b"\0\xff")
    assert load(kept) == expected
    shutil.rmtree(folder)
    folder.touch()  # Nothing can be written.
    assert load_workflow("ask", kept) == expected["ask"]


def test_a_file_that_is_cut_short_is_a_miss(tmp_path):
    cache = DiskCache(tmp_path)
    cache.set("key", b"compiled\ncode")
    assert cache.get("key") == b"compiled\ncode"
    (file,) = (tmp_path / "compiled").iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert cache.get("key") == b""
