"""The operators: one module each, and what they share to reach the dispatcher and a back end."""
