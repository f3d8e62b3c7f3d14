module coremask/replay

go 1.22.0

require coremask/example v0.0.0

require github.com/tetratelabs/wazero v1.9.0 // indirect

replace coremask/example => ../../../examples/go
