format: 1
description: "FR3: train on earlier captures and test on later ones."
split: temporal
model: milli
sweep:
  task: [activity, user]
