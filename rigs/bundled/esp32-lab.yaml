format: 1
name: esp32-lab
description: >-
  Four ESP32-C6 boards with esp-csi's stock csi_send and csi_recv, around a walking area of 4.5 by
  2.5 m. To record, give each receiver its serial_port. Every position is illustrative.
wifi:
  card: esp32
  channel: 11
  bandwidth: HT40-
  packet_rate: 100
  transmitter: {position: [0.5, 0.5, 0.8]}
  receivers:
    r1: {position: [2.25, 0, 0.8]}
    r2: {position: [6, 0, 0.8]}
    r3: {position: [0, 4, 0.8]}
room:
  outline: [[-1.2, -1.2], [7.8, -1.2], [7.8, 5.4], [-1.2, 5.4]]
  height: 3.0
paths:
  1: {points: [[1, 1], [5.5, 3.5]]}
  2: {points: [[1, 3.5], [5.5, 1]]}
  3: {points: [[1, 2.25], [5.5, 2.25]]}
  4: {points: [[3.25, 1], [3.25, 3.5]]}
  5: {points: [[1, 2.25], [3.25, 1], [5.5, 2.25], [3.25, 3.5], [1, 2.25]]}
  6: {points: [[1, 1], [3.65, 1.55], [5.5, 3.5]], curved: true}
  7: {points: [[1, 3.5], [3.65, 2.95], [5.5, 1]], curved: true}
  8: {points: [[1, 2.25], [2.2, 2.8], [4.3, 1.7], [5.5, 2.25]], curved: true}
  9: {points: [[3.25, 1], [4, 2.25], [3.25, 3.5]], curved: true}
