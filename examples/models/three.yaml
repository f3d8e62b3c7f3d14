# Three real models on one H200. Two have a p99 to keep, and a batch job takes what they leave.
device: h200
tenants:
  # A language model of a billion parameters, traced on the whole card and on 32 SMs. A request is 20 tokens.
  - name: chat
    profile:
      - { path: decode.json.gz }
      - { path: decode-32.json.gz, units: 32 }
    requests: { perSecond: 8, steps: 20 }
    targetP99Us: 200000
  # BERT, from one trace.
  - name: embed
    profile: bert.json.gz
    requests: { perSecond: 40 }
    targetP99Us: 40000
  # ResNet-50, from the times that `coremask measure` gives. It is always busy.
  - name: batch
    measured: [{ units: 8, us: 22511 }, { units: 32, us: 6589 }, { units: 132, us: 2452 }]
    share: rest
