package main

import (
	"encoding/json"
	"fmt"
	"unsafe"
)

//go:wasmimport strategy_v1 dispatch
func hostDispatch(request string) int32

//go:wasmimport strategy_v1 reply
func hostReply(buffer *byte)

//go:wasmimport strategy_v1 output
func hostOutput(json string)

//go:wasmimport strategy_v1 fail
func hostFail(message string)

// ToolError is a call that did not succeed.
type ToolError struct {
	Kind         string `json:"kind"`
	Message      string `json:"message"`
	MaybeApplied bool   `json:"maybe_applied"`
}

func (e *ToolError) Error() string { return fmt.Sprintf("%s (%s)", e.Message, e.Kind) }

// Call calls a tool, and reads its value as a T.
func Call[T any](tool string, args any) (T, error) {
	var reply struct {
		Ok    T          `json:"ok"`
		Error *ToolError `json:"error"`
	}
	request, err := json.Marshal(map[string]any{"tool": tool, "args": args})
	if err != nil {
		return reply.Ok, err
	}
	buffer := make([]byte, hostDispatch(string(request)))
	hostReply(unsafe.SliceData(buffer))
	if err := json.Unmarshal(buffer, &reply); err != nil {
		return reply.Ok, err
	}
	if reply.Error != nil {
		return reply.Ok, fmt.Errorf("%s: %w", tool, reply.Error)
	}
	return reply.Ok, nil
}

// Finish ends the run with an output, or as failed.
func Finish(output any, err error) {
	if err != nil {
		hostFail(err.Error())
	}
	text, err := json.Marshal(output)
	if err != nil {
		hostFail(err.Error())
	}
	hostOutput(string(text))
}
