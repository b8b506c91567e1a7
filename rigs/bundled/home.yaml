format: 1
name: home
description: >-
  A furnished living room with a kitchen corner, after the XGait study's home. The study does not
  publish this room's positions, so every one here is illustrative.
wifi:
  channel: 64
  packet_rate: 1000
  transmitter: {position: [-2.2, -0.3, 0.8]}
  receivers:
    r1: {position: [0.3, -0.6, 0.8]}
    r2: {position: [3.0, -0.6, 0.8]}
    r3: {position: [-2.5, 1.9, 0.8]}
acoustic:
  tone: 19000
  sample_rate: 48000
  transmitter: {position: [-2.2, 4.0, 0.8]}
  receivers:
    r1: {position: [0.9, 4.3, 0.8]}
    r2: {position: [3.4, 4.3, 0.8]}
    r3: {position: [-2.5, 1.9, 0.8]}
room:
  outline: [[-2.9, -1.0], [4.4, -1.0], [4.4, 4.7], [-2.9, 4.7]]
  height: 2.7
  material: concrete
  walls:
    - {points: [[2.1, -1.0], [2.1, -0.1]], material: concrete}
  furniture:
    - {name: sofa, corners: [[-1.2, 3.7], [0.5, 4.5]], height: 0.85, material: fabric}
    - {name: dining table, corners: [[-0.4, 1.35], [1.2, 2.15]], height: 0.75}
    - {name: chairs, corners: [[-0.8, 1.45], [-0.45, 2.05]], height: 1.05, material: fabric}
    - {name: armchair, corners: [[2.5, 3.5], [3.3, 4.1]], height: 1.05, material: fabric}
    - {name: television, corners: [[-1.3, -0.5], [-0.2, -0.3]], height: 1.3, material: metal}
    - {name: refrigerator, corners: [[3.75, -1.0], [4.4, -0.3]], height: 1.8, material: metal}
    - {name: kitchen units, corners: [[3.85, 0.0], [4.4, 2.6]], height: 2.1, material: metal}
    - {name: bookcase, corners: [[-2.9, 0.3], [-2.4, 1.3]], height: 1.9}
paths:
  1: {points: [[-1.2, 0.6], [3.0, 0.6], [3.0, 3.0]]}
  2: {points: [[2.0, 0.6], [2.0, 3.4]]}
  3: {points: [[-1.3, 2.9], [3.2, 2.9]]}
  4: {points: [[-1.2, 0.6], [-1.2, 2.9], [3.0, 2.9]]}
  5: {points: [[-1.2, 0.6], [2.0, 0.6], [2.0, 2.9], [-1.2, 2.9], [-1.2, 0.6]]}
