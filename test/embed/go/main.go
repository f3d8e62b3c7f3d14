// Makes the calls on standard input, one JSON object each, and prints each one's status and result.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"coremask/example/core"
)

func main() {
	ctx := context.Background()
	wasm, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	c, err := core.Open(ctx, wasm)
	if err != nil {
		log.Fatal(err)
	}
	for calls := json.NewDecoder(os.Stdin); calls.More(); {
		var call struct {
			Job   string
			Args  []int32
			Input []byte
		}
		if err := calls.Decode(&call); err != nil {
			log.Fatal(err)
		}
		status, result, err := c.Call(ctx, call.Job, call.Input, call.Args...)
		if err != nil && status >= 0 {
			log.Fatal(err)
		}
		fmt.Printf("%d %x\n", status, result)
	}
}
