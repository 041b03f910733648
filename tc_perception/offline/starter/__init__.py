"""The starter model: DINOv2-small as an ONNX encoder, and what simulated doors taught."""
