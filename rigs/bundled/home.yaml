format: 1
name: home
description: >-
  A furnished living room with a kitchen corner, after the XGait study's home. The study does not
  publish this room's positions, so every one here is illustrative.
wifi:
  channel: 64
  packet_rate: 1000
  transmitter: {position: [-1.9, -0.2, 0.8]}
  receivers:
    r1: {position: [0.2, -0.3, 0.8]}
    r2: {position: [2.3, -0.2, 0.8]}
    r3: {position: [-2.0, 2.0, 0.8]}
acoustic:
  tone: 19000
  sample_rate: 48000
  transmitter: {position: [2.3, 3.7, 0.8]}
  receivers:
    r1: {position: [0.3, 3.8, 0.8]}
    r2: {position: [2.4, 1.3, 0.8]}
    r3: {position: [-1.9, 3.6, 0.8]}
room:
  outline: [[-2.8, -1.0], [3.2, -1.0], [3.2, 4.4], [-2.8, 4.4]]
  height: 2.7
  material: concrete
  walls:
    - {points: [[2.0, 2.2], [3.2, 2.2]], material: plaster}
  furniture:
    - {name: sofa, corners: [[-1.7, 2.9], [0.0, 3.5]], height: 0.85, material: fabric}
    - {name: coffee table, corners: [[-0.6, 1.15], [0.6, 1.65]], height: 0.45}
    - {name: television, corners: [[-1.2, -0.95], [-0.1, -0.75]], height: 1.3, material: metal}
    - {name: refrigerator, corners: [[2.55, 0.1], [3.2, 0.75]], height: 1.8, material: metal}
    - {name: bookcase, corners: [[-2.8, 0.3], [-2.45, 1.5]], height: 1.9}
paths:
  1: {points: [[-1.2, 0.6], [1.4, 0.6], [1.4, 2.85]]}
  2: {points: [[1.4, 0.6], [1.4, 2.9]]}
  3: {points: [[-1.3, 2.25], [1.5, 2.25]]}
  4: {points: [[-1.2, 0.6], [-1.2, 2.25], [1.4, 2.25]]}
  5: {points: [[-1.2, 0.6], [1.4, 0.6], [1.4, 2.25], [-1.2, 2.25], [-1.2, 0.6]]}
