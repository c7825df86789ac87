// FOLDER FILE: upstream's loader, and the first output for one file's bytes, as JSON.
package main

import (
	"encoding/json"
	"os"

	tf "github.com/tensorflow/tensorflow/tensorflow/go"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	model := must(tf.LoadSavedModel(os.Args[1], []string{"serve"}, nil))
	signature := model.Signatures["serving_default"]
	find := func(info tf.TensorInfo) tf.Output {
		return model.Graph.Operation(info.Name[:len(info.Name)-len(":0")]).Output(0)
	}
	feeds, fetches := map[tf.Output]*tf.Tensor{}, []tf.Output{}
	for _, info := range signature.Inputs {
		batch := []string{string(must(os.ReadFile(os.Args[2])))}
		if info.Shape.NumDimensions() == 2 {
			feeds[find(info)] = must(tf.NewTensor([][]string{batch}))
		} else {
			feeds[find(info)] = must(tf.NewTensor(batch))
		}
	}
	for _, info := range signature.Outputs {
		fetches = append(fetches, find(info))
	}
	results := must(model.Session.Run(feeds, fetches, nil))
	must(0, json.NewEncoder(os.Stdout).Encode(results[0].Value()))
}
