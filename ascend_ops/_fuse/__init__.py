"""fuse(): traces a model, finds its blocks, and swaps layers or generates a new forward."""
