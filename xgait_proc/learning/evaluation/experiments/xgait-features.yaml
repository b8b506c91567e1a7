format: 1
description: "XGait: every published input on an unseen path. Give one room."
task: user
split: cross-path
model: m1
method: paper
runs:
  Doppler: {input: doppler}
  PPVP: {input: ppvp}
  fused PPVP: {input: fused-ppvp}
  GBVP: {input: gbvp}
  AcousticID: {input: acousticid, links: acoustic, model: logistic}
