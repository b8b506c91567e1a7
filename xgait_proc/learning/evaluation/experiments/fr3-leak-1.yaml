format: 1
description: "FR3, leaky: each capture left out in turn, but for one window that joins training."
task: activity
model: milli
runs:
  capture left out: {split: {by: capture, folds: 1000}}
  Leak-1: {split: {by: leak-1, folds: 1000}}
