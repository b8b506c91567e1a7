format: 1
description: "FR3: no capture on both sides."
transform: complex  # As in the study, this includes the standing channel.
split: capture
model: milli
runs:
  activity: {task: activity}
  user: {task: user}
  both: {task: user+activity}
  both, scored as activity: {task: user+activity, collapse: activity}
