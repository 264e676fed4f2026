import json


def test_solve_with_a_temperature(melon):
    status, out, _ = melon("solve Watermelon-v0 --temperature 0.5 -o soft.csv")
    assert status == 0
    assert "%" in out
    assert "with entropy at temperature 0.5" in out
    assert melon("evaluate Watermelon-v0 soft.csv")[0] == 0
    found = json.loads(melon("solve Watermelon-v0 --temperature 0.5 --horizon 3 --json")[1])
    assert (found["temperature"], set(found["policy"][0])) == (0.5, {"water", "no_water"})
    status, _, error = melon("solve Watermelon-v0 --temperature 0.5 --average")
    assert status
    assert "long-run average" in error
