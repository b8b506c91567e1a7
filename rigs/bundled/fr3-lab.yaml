format: 1
name: fr3-lab
description: >-
  Two USRP X310s that sound 10 and 15 GHz in turn, after the FR3 Sensing study. The study publishes
  neither positions nor waveform, so the room, the spots and the radio's settings are illustrative.
fr3:
  bands: [10e9, 15e9]
  frame_rate: 200
  transmitter: {position: [0.4, 2.0, 1.2]}
  receiver: {position: [4.6, 2.0, 1.2]}
room:
  outline: [[0, 0], [5, 0], [5, 4], [0, 4]]
  height: 2.8
  furniture:
    - {name: bench, corners: [[0.2, 3.4], [1.6, 4.0]], height: 0.9}
    - {name: cabinet, corners: [[3.8, 0.0], [4.8, 0.45]], height: 1.8, material: metal}
layouts:
  b:
    - {name: bench, corners: [[3.3, 3.4], [4.7, 4.0]], height: 0.9}
    - {name: cabinet, corners: [[0.3, 0.0], [1.3, 0.45]], height: 1.8, material: metal}
activities:
  empty: {kind: empty}
  sit_left: {kind: sit, position: [1.6, 3.0]}
  sit_middle: {kind: sit, position: [2.5, 2.1]}
  sit_right: {kind: sit, position: [3.4, 1.0]}
  stand_left: {kind: stand, position: [1.6, 3.0]}
  stand_middle: {kind: stand, position: [2.5, 2.1]}
  stand_right: {kind: stand, position: [3.4, 1.0]}
  walk_left: {kind: walk, position: [1.7, 2.7]}
  walk_middle: {kind: walk, position: [2.5, 2.1]}
  walk_right: {kind: walk, position: [3.3, 1.3]}
