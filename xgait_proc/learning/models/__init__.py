"""Classifiers: networks trained by gradient descent, and models fitted in closed form."""
