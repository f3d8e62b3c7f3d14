// The scenarios that the Plan and Simulate views come with.

export const OPENING_SCENARIO = `version: 1
device: mi300x
tenants:
  - name: chat
    share: 25%
    deadlineUs: 1000
    kernels:
      - blocks: 288
        threads: 1024
        blockUs: 120
        everyUs: 2000
        arrivals: poisson
        count: 30
  - name: embed
    units: 32
    kernels:
      - blocks: 512
        threads: 256
        blockUs: 200
        everyUs: 5000
        count: 12
  - name: batch
    share: rest
    kernels:
      - blocks: 4864
        threads: 256
        blockUs: 900
        blockJitter: 0.05
        count: 24
`;

export const NOISY_NEIGHBOUR = `version: 1
device: h100
tenants:
  - name: chat
    targetP99Us: 150
    kernels:
      - blocks: 128
        threads: 256
        blockUs: 50
        everyUs: 5000
        jitterUs: 2000
        count: 200
  - name: batch
    share: rest
    kernels:
      - blocks: 1056
        threads: 1024
        blockUs: 1000
        count: 250
`;

const TWO_MODELS = `# Steps as measured on an H200.
version: 1
device: h200
tenants:
  - name: chat # 1B model, decode
    targetP99Us: 8000
    requests:
      perSecond: 100
      count: 2000
    measured:
      - { units: 8, us: 3739 }
      - { units: 32, us: 1450 }
      - { units: 132, us: 1112 }
  - name: search # BERT
    targetP99Us: 25000
    requests:
      perSecond: 40
      count: 800
    measured:
      - { units: 8, us: 22148 }
      - { units: 32, us: 6065 }
      - { units: 132, us: 1747 }
`;

export const THREE_MODELS = `${TWO_MODELS}  - name: vision # ResNet-50
    targetP99Us: 20000
    requests:
      perSecond: 50
      count: 1000
    measured:
      - { units: 8, us: 22511 }
      - { units: 32, us: 6589 }
      - { units: 132, us: 2452 }
`;

export const MODELS_BESIDE_A_BATCH = `${TWO_MODELS}  - name: batch # 8B model, prefill
    share: rest
    requests: # back to back
      count: 3200
    measured:
      - { units: 8, us: 78109 }
      - { units: 32, us: 20766 }
      - { units: 132, us: 5635 }
`;
