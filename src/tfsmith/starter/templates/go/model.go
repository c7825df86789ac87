// Runs a frozen model through TensorFlow's Go API, and prints the start of each output.
//
// Usage: app [-model FILE] [FOLDER]    With FOLDER, also writes each whole output there.
package main

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	tf "github.com/tensorflow/tensorflow/tensorflow/go"
	"github.com/tensorflow/tensorflow/tensorflow/go/model"
)

func main() {
	path := flag.String("model", modelFile, "the frozen model")
	flag.Parse()
	fmt.Println("TensorFlow", tf.Version())

	loaded, err := model.Load(*path, nil)
	check(err)
	defer loaded.Close()

	inputs := map[string]*tf.Tensor{}
	for _, input := range sampleInputs {
		inputs[input.name], err = readInput(input)
		check(err)
	}
	outputs, err := loaded.Run(inputs)
	check(err)

	for number, port := range loaded.Outputs {
		tensor := outputs[port.Name]
		fmt.Printf("%s %v:", port.Name, tensor.Shape())
		check(tensor.Reshape([]int64{elements(tensor.Shape())}))
		fmt.Printf(" %.70s\n", fmt.Sprint(tensor.Value()))
		if folder := flag.Arg(0); folder != "" {
			check(writeOutput(filepath.Join(folder, fmt.Sprintf("output-%d.bin", number)), tensor))
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func elements(shape []int64) int64 {
	count := int64(1)
	for _, size := range shape {
		count *= size
	}
	return count
}

func readInput(input sampleInput) (*tf.Tensor, error) {
	data, err := os.ReadFile(input.file)
	if err != nil {
		return nil, err
	}
	reader := bytes.NewBuffer(data)
	if input.dataType != tf.String {
		return tf.ReadTensor(input.dataType, input.shape, reader)
	}
	texts := make([]string, elements(input.shape))
	for i := range texts {
		var length uint32
		if binary.Read(reader, binary.LittleEndian, &length) != nil || int(length) > reader.Len() {
			return nil, fmt.Errorf("%s: %w", input.file, io.ErrUnexpectedEOF)
		}
		texts[i] = string(reader.Next(int(length)))
	}
	if len(input.shape) == 0 {
		return tf.NewTensor(texts[0])
	}
	tensor, err := tf.NewTensor(texts)
	if err != nil {
		return nil, err
	}
	return tensor, tensor.Reshape(input.shape)
}

func writeOutput(path string, flat *tf.Tensor) error {
	var data bytes.Buffer
	if flat.DataType() == tf.String {
		for _, text := range flat.Value().([]string) {
			data.Write(binary.LittleEndian.AppendUint32(nil, uint32(len(text))))
			data.WriteString(text)
		}
	} else if _, err := flat.WriteContentsTo(&data); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o644)
}
