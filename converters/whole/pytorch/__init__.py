"""Cuts a trained PyTorch module into its front end and its network. Importing this package imports PyTorch."""

from .module import split_module

__all__ = ["split_module"]
