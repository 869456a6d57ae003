from simulator.reporting.wording import cell, change, dollars, level


def test_small_costs_keep_their_digits():
    row = {"metric": "cost", "mean": 0.004, "low": 0.004, "high": 0.004}
    assert level(row) == "$0.0040" and cell(0.004, 0.004, 0.004) == "0.0040"
    row |= {"diff": -0.012, "diff_low": -0.015, "diff_high": -0.009}
    assert change(row) == "-$0.012 [-0.015, -0.009]"
    assert [dollars(value) for value in (0, 0.5, float("nan"))] == ["$0.00", "$0.50", "n/a"]
