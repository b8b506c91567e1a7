format: 1
description: "XGait: M1-M5 on an unseen path, by input and modality. Give one room."
task: user
split: cross-path
method: paper
sweep:
  model: [m1, m2, m3, m4, m5]
  input: [doppler, ppvp]
  links: [wifi, acoustic, all]
