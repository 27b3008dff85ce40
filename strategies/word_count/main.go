// A strategy in Go: it counts the words of a granted file, and reports the count as a metric.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
)

type Input struct {
	Path string `json:"path"`
}

type Output struct {
	Words int `json:"words"`
}

func run() (*Output, error) {
	var input Input
	if err := json.NewDecoder(os.Stdin).Decode(&input); err != nil {
		return nil, fmt.Errorf("bad input: %w", err)
	}
	if input.Path == "" {
		return nil, errors.New(`the input must name a file, as in {"path": "/docs/README.md"}`)
	}
	text, err := os.ReadFile(input.Path)
	if err != nil {
		return nil, err
	}
	words := len(strings.Fields(string(text)))
	if _, err := Call[any]("report.metric", map[string]any{"name": "words", "value": words}); err != nil {
		return nil, err
	}
	return &Output{Words: words}, nil
}

func main() {
	Finish(run())
}
