"""The likelihood, the samplers, and what a fit reports."""
