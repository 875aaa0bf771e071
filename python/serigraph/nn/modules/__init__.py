"""Plain `torch.nn.Module`s. Each returns logits, (batch, n_classes)."""
