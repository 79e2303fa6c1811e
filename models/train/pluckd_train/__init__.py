"""Trains pluckd's networks and exports them as ONNX."""
