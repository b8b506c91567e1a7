format: 1
description: "FR3, leaky: windows shuffled regardless of capture."
split: random-windows
model: milli
sweep:
  task: [activity, user, user+activity]
