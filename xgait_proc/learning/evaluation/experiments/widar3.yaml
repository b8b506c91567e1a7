format: 1
description: "Widar3: gestures from BVP, in and across domains. Needs the rig widar3."
task: gesture
input: bvp
method: widar3
model: m2
sweep:
  split: [capture, location, orientation, user]
