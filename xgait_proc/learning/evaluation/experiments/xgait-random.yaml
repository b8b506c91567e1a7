format: 1
description: "XGait: M1-M5 on a 6:2:2 split of whole trials, by input and modality."
task: user
split: "6:2:2"
method: paper
sweep:
  model: [m1, m2, m3, m4, m5]
  input: [doppler, ppvp]
  links: [wifi, acoustic, all]
