"""What the tests of models with the future inside the equation share."""

from support import write

INCOME = {"y": {"process": "rouwenhorst", "n": 3, "rho": 0.8, "sigma": 0.2, "exp": True}}


def failure(bellman, model, *options, expect=2):
    return bellman("solve", write(bellman.folder / "bad.json", model), *options, expect=expect).stderr
