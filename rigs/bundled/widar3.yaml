format: 1
name: widar3
description: >-
  Widar3.0's receivers, locations and orientations, as its toolkit has them. It gives no heights or
  walls. Orientation 3 is taken to face the transmitter along the diagonal.
wifi:
  channel: 165
  packet_rate: 1000
  transmitter: {position: [0, 0]}
  receivers:
    r1: {position: [0.455, -0.455]}
    r2: {position: [1.365, -0.455]}
    r3: {position: [2, 0]}
    r4: {position: [-0.455, 0.455]}
    r5: {position: [-0.455, 1.365]}
    r6: {position: [0, 2]}
stances:
  locations:
    1: [1.365, 0.455]
    2: [0.455, 0.455]
    3: [0.455, 1.365]
    4: [1.365, 1.365]
    5: [0.91, 0.91]
    6: [2.275, 1.365]
    7: [2.275, 2.275]
    8: [1.365, 2.275]
  orientations: {1: 315, 2: 270, 3: 225, 4: 180, 5: 135}
