format: 1
description: "FR3: train on earlier captures and test on later ones."
transform: complex  # As in the study, this includes the standing channel.
split: chronological
model: milli
sweep:
  task: [activity, user]
