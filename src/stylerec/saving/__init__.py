"""Fitted models on disk: settings and ids in model.json, and numbers in model.safetensors."""

from stylerec.saving.folder import load_model, save_model

__all__ = ["load_model", "save_model"]
