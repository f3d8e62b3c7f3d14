// Plans an MI300X and packs Ascend launch attributes.
//
//	go run . FOLDER
//
// The folder holds coremask.wasm and catalogue.json.
package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"coremask/example/core"
)

const (
	askUnits, askShare, askRest  = 1, 2, 3
	attrSchemMode, attrTimeoutUs = 1, 8
	anyGPU                       = -1
)

type tenant struct {
	Kind, Pin, GPUs     int32
	Amount, MemoryBytes float64
}

type attribute struct {
	ID    int32
	Value uint64
}

// modelOf returns the words that describe a device to the planner.
func modelOf(folder, name string) ([]int32, error) {
	text, err := os.ReadFile(filepath.Join(folder, "catalogue.json"))
	if err != nil {
		return nil, err
	}
	var catalogue struct {
		Devices []struct {
			Name string
			Plan struct{ Model []int32 }
		}
	}
	if err := json.Unmarshal(text, &catalogue); err != nil {
		return nil, err
	}
	for _, device := range catalogue.Devices {
		if device.Name == name {
			return device.Plan.Model, nil
		}
	}
	return nil, fmt.Errorf("the catalogue has no device %q", name)
}

// plan divides one GPU, and returns each tenant's CUs as ranges.
func plan(ctx context.Context, c *core.Core, model []int32, tenants []tenant) ([]string, error) {
	input := core.Pack(
		int32(0),        // the asks as given, not the nearest plan
		int32(1), model, // one model
		int32(1), int32(0), float64(0), // one GPU of that model, with no memory to divide
		int32(len(tenants)), tenants,
	)
	status, _, err := c.Call(ctx, "planBegin", input)
	for status == core.Running {
		status, _, err = c.Call(ctx, "planStep", nil, 64)
	}
	if err != nil {
		return nil, err
	}
	_, result, err := c.Call(ctx, "planFinish", nil)
	if err != nil {
		return nil, err
	}
	word := binary.LittleEndian.Uint32
	if outcome := word(result); outcome != 0 {
		return nil, fmt.Errorf("the tenants do not fit: outcome %d", outcome)
	}
	ranges := make([]string, len(tenants))
	// Each slice is a tenant, a GPU and effective CUs, then a mask.
	for rest := result[8:]; len(rest) > 0; {
		end := 16 + 4*word(rest[12:])
		_, text, err := c.Call(ctx, "maskToRanges", rest[12:end])
		if err != nil {
			return nil, err
		}
		ranges[word(rest)] = string(text)
		rest = rest[end:]
	}
	return ranges, nil
}

func run(ctx context.Context, folder string) error {
	wasm, err := os.ReadFile(filepath.Join(folder, "coremask.wasm"))
	if err != nil {
		return err
	}
	c, err := core.Open(ctx, wasm)
	if err != nil {
		return err
	}
	defer c.Close(ctx)

	model, err := modelOf(folder, "mi300x")
	if err != nil {
		return err
	}
	ranges, err := plan(ctx, c, model, []tenant{
		{Kind: askShare, Pin: anyGPU, GPUs: 1, Amount: 0.25},
		{Kind: askUnits, Pin: anyGPU, GPUs: 1, Amount: 32},
		{Kind: askRest, Pin: anyGPU, GPUs: 1},
	})
	if err != nil {
		return err
	}
	for i, name := range []string{"chat", "embed", "batch"} {
		fmt.Printf("%s: HSA_CU_MASK=0:%s\n", name, ranges[i])
	}

	attributes := []attribute{{attrSchemMode, 1}, {attrTimeoutUs, 5}}
	count := int32(len(attributes))
	_, packed, err := c.Call(ctx, "ascendPackAttrs", core.Pack(count, attributes), 1, count)
	if err != nil {
		return err
	}
	fmt.Printf("attributes: %x\n", packed)
	return nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("Give the folder that holds coremask.wasm and catalogue.json.")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
