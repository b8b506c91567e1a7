format: 1
description: "FR3: every architecture, task and band, with confusion matrices."
transform: complex  # As in the study, this includes the standing channel.
split: capture
sweep:
  task: [activity, user, user+activity]
  band: [10, 15, null]
  model: [logistic, femto, pico, nano, micro, milli, centi, deci, unit, kilo]
