import shutil

from helpers.cache import keys, package_fingerprint


def test_the_package_fingerprint_follows_the_source_that_computes(tmp_path, monkeypatch):
    copy = shutil.copytree(keys._PACKAGE, tmp_path / "helpers", ignore=shutil.ignore_patterns("__pycache__"))

    def both():
        return [package_fingerprint.__wrapped__(drawing=drawing) for drawing in (False, True)]

    before = both()
    monkeypatch.setattr(keys, "_PACKAGE", copy)
    assert both() == before  # where it lies does not count
    cases = {"report/new.py": [False, False], "runs/forecast.py": [False, False], "plots/new.py": [False, True]}
    for file, changes in (cases | {"geometry/new.py": [True, True]}).items():
        before = both()
        (copy / file).write_text("SCALE = 2")
        assert [old != new for old, new in zip(before, both(), strict=True)] == changes
