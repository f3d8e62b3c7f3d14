// Package core runs jobs in coremask's WebAssembly core. docs/embedding.md describes them.
package core

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

// Running is the status of a search or a simulation that has more to do.
const Running = 1

// Core is one instance. It is not safe for concurrent use.
type Core struct {
	runtime wazero.Runtime
	module  api.Module
}

// Open instantiates coremask.wasm.
func Open(ctx context.Context, wasm []byte) (*Core, error) {
	runtime := wazero.NewRuntime(ctx)
	module, err := runtime.Instantiate(ctx, wasm)
	if err != nil {
		return nil, errors.Join(err, runtime.Close(ctx))
	}
	return &Core{runtime, module}, nil
}

// Close frees the instance.
func (c *Core) Close(ctx context.Context) error {
	return c.runtime.Close(ctx)
}

func (c *Core) invoke(ctx context.Context, name string, args ...int32) (int32, error) {
	function := c.module.ExportedFunction(name)
	if function == nil {
		return 0, fmt.Errorf("the core has no export %q", name)
	}
	params := make([]uint64, len(args))
	for i, arg := range args {
		params[i] = api.EncodeI32(arg)
	}
	results, err := function.Call(ctx, params...)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return api.DecodeI32(results[0]), nil
}

// Call returns a job's status and result. A nil input keeps the last one, as the steps of a search need.
// A negative status is an error too.
func (c *Core) Call(ctx context.Context, job string, input []byte, args ...int32) (int32, []byte, error) {
	if input != nil {
		pointer, err := c.invoke(ctx, "reserve", int32(len(input)))
		if err != nil {
			return 0, nil, err
		}
		if pointer == 0 || !c.module.Memory().Write(uint32(pointer), input) {
			return 0, nil, fmt.Errorf("the core cannot hold %d bytes", len(input))
		}
	}
	status, jobErr := c.invoke(ctx, job, args...)
	pointer, pointerErr := c.invoke(ctx, "resultPointer")
	size, sizeErr := c.invoke(ctx, "resultBytes")
	if err := errors.Join(jobErr, pointerErr, sizeErr); err != nil {
		return 0, nil, err
	}
	// Read gives a view of memory that the next job reuses.
	view, _ := c.module.Memory().Read(uint32(pointer), uint32(size))
	if status < 0 {
		return status, bytes.Clone(view), fmt.Errorf("%s failed with status %d", job, status)
	}
	return status, bytes.Clone(view), nil
}

// Pack lays out fixed-size numbers, and slices and structs of them, as the core reads them.
// It panics on any other type, such as int.
func Pack(values ...any) []byte {
	var buffer bytes.Buffer
	for _, value := range values {
		if err := binary.Write(&buffer, binary.LittleEndian, value); err != nil {
			panic(err)
		}
	}
	return buffer.Bytes()
}
