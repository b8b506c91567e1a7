"""The `gait-cycle` input: one average stride of a walker, which an unseen path leaves unchanged.

docs/explanation/gait.md explains the method. Its constants were chosen on simulated people, on
recorded motion under synthetic signals, and on 24 real walks. They are part of every saved model's
meaning.
"""
