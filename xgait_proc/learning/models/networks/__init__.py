"""Models that are trained by gradient descent. No other package imports torch."""
