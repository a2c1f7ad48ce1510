"""Ascend C operators for PyTorch."""
