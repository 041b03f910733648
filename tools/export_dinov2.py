#!/usr/bin/env python3
"""Download DINOv2-small (Meta AI, Apache-2.0) and write it as an ONNX encoder.

Run it once on any computer, in an environment of its own; the robot needs only onnxruntime:

    pip install torch transformers onnx onnxruntime
    python tools/export_dinov2.py dinov2-small.onnx
"""

import argparse
import io
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from transformers import AutoModel

MODEL = "facebook/dinov2-small"
SIDE = 224
CENTRE_SIGMA = 0.2
TOLERANCE = 1e-3


class CentrePooled(torch.nn.Module):
    """The mean of the patch tokens, weighted by a Gaussian about the middle of the picture.

    The class token says which room this is. The patches that the robot faces say whether the way
    is free.
    """

    def __init__(self, backbone: torch.nn.Module) -> None:
        super().__init__()
        self.backbone = backbone
        patches = SIDE // backbone.config.patch_size
        offsets = (torch.arange(patches) + 0.5) / patches - 0.5
        bell = torch.exp(-0.5 * (offsets / CENTRE_SIGMA) ** 2)
        weights = torch.outer(bell, bell).reshape(1, -1, 1)
        self.register_buffer("weights", weights / weights.sum())

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        patch_tokens = self.backbone(image).last_hidden_state[:, -self.weights.numel() :]
        return (patch_tokens * self.weights).sum(dim=1)


def export(model: str) -> bytes:
    """The ONNX file's bytes, checked against PyTorch on a picture that tracing did not see."""
    network = CentrePooled(AutoModel.from_pretrained(model)).eval()
    traced, unseen = torch.randn(2, 1, 3, SIDE, SIDE, generator=torch.Generator().manual_seed(0))
    file = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Tracing warns that it fixes the size, which is intended.
        names = {"input_names": ["image"], "output_names": ["embedding"]}
        torch.onnx.export(network, (traced,), file, opset_version=17, dynamo=False, **names)
        expected = network(unseen).numpy()
    session = onnxruntime.InferenceSession(file.getvalue(), providers=["CPUExecutionProvider"])
    difference = np.abs(session.run(None, {"image": unseen.numpy()})[0] - expected).max()
    if not difference < TOLERANCE:
        raise SystemExit(f"The export differs from PyTorch by {difference}, and was not written.")
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="the ONNX file to write")
    parser.add_argument("--model", default=MODEL, help="a name on huggingface.co, or a folder")
    arguments = parser.parse_args()
    if arguments.out.exists():
        raise SystemExit(
            f"{arguments.out} exists, and a model may depend on it. Choose a new name."
        )
    try:
        arguments.out.write_bytes(export(arguments.model))
    except OSError as error:
        raise SystemExit(str(error)) from error
    print(f"Wrote {arguments.out}. Use it with: --encoder onnx:{arguments.out}")


if __name__ == "__main__":
    main()
