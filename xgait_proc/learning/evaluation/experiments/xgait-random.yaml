format: 1
description: "XGait: M1-M5 and the default on a 6:2:2 split of whole trials."
task: user
split: "6:2:2"
runs:
  default: {}
  m1: {model: m1, method: paper}
  m2: {model: m2, method: paper}
  m3: {model: m3, method: paper}
  m4: {model: m4, method: paper}
  m5: {model: m5, method: paper}
sweep:
  links: [wifi, acoustic, all]
