"""The `starter` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from tc_perception.cli.options import PATH, json_option
from tc_perception.cli.output import emit, progress_bar, say
from tc_perception.errors import MissingLibraryError


@click.command()
@click.option("--out", required=True, type=PATH, metavar="MODEL", help="The model file to write.")
@click.option(
    "--weights",
    type=PATH,
    metavar="FILE",
    help="A copy of facebook/dinov2-small's model.safetensors, in place of the download.",
)
@click.option(
    "--frame-encoder",
    is_flag=True,
    help="Write no model. --out is then an ONNX encoder of whole frames, for `train --encoder`.",
)
@json_option
def starter(out: Path, weights: Path | None, frame_encoder: bool, as_json: bool) -> None:
    """Write a model that needs no teaching, with its ONNX file beside it."""
    try:
        import onnxruntime  # noqa: F401  It is needed only after the download.

        from tc_perception.offline.starter import writing
    except ImportError as error:
        packages = "huggingface_hub onnx onnxruntime safetensors"
        raise MissingLibraryError("The extra `starter`", packages) from error
    if frame_encoder:
        emit(writing.write_frame_encoder(out, weights), _summarise_encoder)
        return
    with progress_bar() as progress:
        result = writing.write_starter(out, weights, progress)
    emit(result, _summarise)


def _summarise(result: Mapping[str, Any]) -> None:
    say(f"Wrote {result['model']} and {result['network']} in {result['seconds']:.1f} s.", bold=True)
    say("It was taught on simulated doors, and looks at each mapped doorway.")
    say("Copy both files into one folder on the robot, which needs onnxruntime and a door map.")
    say(f"To correct it at a hard door: tc-perception train --starter {result['model']} ...")


def _summarise_encoder(result: Mapping[str, Any]) -> None:
    say(f"Wrote {result['network']}. Use it with: --encoder {result['encoder']}")


COMMANDS = (starter,)
