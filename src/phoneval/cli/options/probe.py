"""Options of the commands that run a probe."""

import re

import click

from phoneval.cli.options.common import keywords

KINDS = click.Choice(["transcript", "representation", "prompt"])
_NUMBER = re.compile(r"-?[0-9]{1,4}")


def _task(label: tuple[str, ...], target: str | None, train: tuple[str, ...]) -> dict[str, object]:
    training = {key.strip(): value for key, _, value in (each.partition("=") for each in train)}
    return {"label": label or None, "target": target, "training": training}


def _method(layer: str | None, **others: object) -> dict[str, object]:
    return {"layer": int(layer) if layer and _NUMBER.fullmatch(layer) else layer, **others}


task_options = keywords(
    _task,
    label=click.option(
        "--label",
        multiple=True,
        metavar="COLUMN",
        help="The column to predict. For a place, give two: LATITUDE,LONGITUDE.",
    ),
    target=click.option(
        "--target",
        type=click.Choice(["classes", "scale", "place"]),
        help="The type of the labels. Whole numbers are classes unless you give scale.",
    ),
    train=click.option(
        "--train",
        multiple=True,
        metavar="KEY=VALUE",
        help="Change learning_rate, batch_size, min_epochs, max_epochs or patience.",
    ),
)

method_options = keywords(
    _method,
    seeds=click.option(
        "--seeds", default=5, show_default=True, metavar="N", help="Train with seeds 1 to N."
    ),
    layer=click.option(
        "--layer",
        help="The encoder's layer: last, a number, or mix for a learned mix of all.  "
        "[default: last, or mix for --kind phones]",
    ),
    few_shot=click.option(
        "--few-shot", is_flag=True, help="Show the model one training clip for each label."
    ),
    instruction=click.option(
        "--instruction", metavar="TEXT", help="Describe the task to a prompted model."
    ),
)
