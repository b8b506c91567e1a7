"""From one capture's files to what a model reads. Nothing here is fitted or sees another capture.

An input is a set of named parts. An image part is (window, channel, time, bin) and a descriptor
part is (window, view, value). NaN marks a missing link.
"""
