"""Ten times the examples, the text or the models."""

import json

from benchmarks.inputs import SHORT, json_line, texts
from benchmarks.measuring import costs, limit_row, replay


def rows(folder, seed):
    def replayed(count, words, *arguments):
        path = folder / "scaling.jsonl"
        with path.open("w") as file:
            file.writelines(json_line(*example) for example in texts(count, words, seed))
        return costs(replay(path, *arguments), rounds=2)[0]

    def field_of(size):
        learner = '[[learners]]\nkind = "adaptive"\nname = "learner-{}"\nstep = {}\n'
        path = folder / "field.toml"
        path.write_text("".join(learner.format(at, json.dumps(0.5 + at / size)) for at in range(size)))
        return "--config", path

    def row(name, small, large):
        return limit_row(f"Time for ten times the {name}", f"{small}; then {large}", large.cpu / small.cpu, 10, "×")

    small, large = replayed(1_000_000, SHORT), replayed(10_000_000, SHORT)
    yield row("examples", small, large)
    yield limit_row(
        "Memory at ten million short texts", f"{small.megabytes:.0f} MB at one million", large.megabytes, 600, " MB"
    )
    yield row("text", replayed(50_000, 100), replayed(50_000, 1000))
    yield row("models", replayed(500_000, SHORT, *field_of(16)), replayed(500_000, SHORT, *field_of(160)))
