import pytest

import simulator


@pytest.fixture
def fit(tmp_path):
    def calibrate(log, **options):
        log.to_csv(tmp_path / "log.csv", index=False)
        return simulator.calibrate(tmp_path / "log.csv", report=False, **options)

    return calibrate


@pytest.fixture
def market(tmp_path):
    """The scenario that a calibration wrote."""

    def load(results, overrides=None):
        for name, text in results.files.items():
            (tmp_path / name).write_text(text, "utf-8")
        return simulator.load_scenario(tmp_path / "scenario.toml", overrides)

    return load
