// The same as client.cc, through upstream's Go bindings.
package main

import (
	"fmt"
	"log"
	"os"
	"sort"
	"strconv"
	"time"

	tf "github.com/tensorflow/tensorflow/tensorflow/go"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	graph := tf.NewGraph()
	must(graph, graph.Import(must(os.ReadFile(os.Args[1])), ""))
	session := must(tf.NewSession(graph, nil))
	x := must(tf.NewTensor(*new([1][224][224][3]float32)))
	feeds := map[tf.Output]*tf.Tensor{graph.Operation(os.Args[2]).Output(0): x}
	fetches := []tf.Output{graph.Operation(os.Args[3]).Output(0)}
	times := make([]float64, must(strconv.Atoi(os.Args[4])))
	for index := range times {
		start := time.Now()
		must(session.Run(feeds, fetches, nil))
		times[index] = time.Since(start).Seconds() * 1e3
	}
	sort.Float64s(times)
	fmt.Println(times[len(times)/2])
}
