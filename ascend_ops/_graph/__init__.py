"""optimize(), the back end for torch.compile, and the passes over ATen graphs that they share."""
