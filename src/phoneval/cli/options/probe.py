"""Options of the commands that run a probe."""

import re
from typing import Any

import click

from phoneval.cli.options.common import bundle

KINDS = click.Choice(["transcript", "representation", "prompt"])


def _task(label: tuple[str, ...], target: str | None, train: tuple[str, ...]) -> dict[str, Any]:
    training = {key.strip(): value for key, _, value in (each.partition("=") for each in train)}
    return {"label": label or None, "target": target, "training": training}


def _method(layer: str, **others: Any) -> dict[str, Any]:
    return {"layer": int(layer) if re.fullmatch(r"-?[0-9]{1,4}", layer) else layer, **others}


task_options = bundle(
    "task_options",
    _task,
    label=click.option(
        "--label",
        multiple=True,
        metavar="COLUMN",
        help="What to predict, for a task of your own. For a place: LATITUDE,LONGITUDE.",
    ),
    target=click.option(
        "--target",
        type=click.Choice(["classes", "scale", "place"]),
        help="What the labels are. Whole numbers are taken as classes unless you say scale.",
    ),
    train=click.option(
        "--train",
        multiple=True,
        metavar="KEY=VALUE",
        help="Change learning_rate, batch_size, min_epochs, max_epochs or patience.",
    ),
)

method_options = bundle(
    "method_options",
    _method,
    seeds=click.option(
        "--seeds", default=5, show_default=True, metavar="N", help="How many to train."
    ),
    layer=click.option(
        "--layer", default="last", show_default=True, help="last, mix (learned) or a number."
    ),
    few_shot=click.option(
        "--few-shot", is_flag=True, help="Show the model one training clip for each label."
    ),
    instruction=click.option(
        "--instruction", metavar="TEXT", help="Describe the task to a prompted model."
    ),
)
