package array

// Array is a Spec (dtype, shape and strides) with the memory that holds its elements: host memory, a device's, or both.
type Array struct {
	Spec
	// Data is the host memory, or nil.
	Data []byte
	// Buffer is the device memory, or nil.
	Buffer Buffer
}

// Buffer is a device's handle on one allocation. Only the back end that made it knows its type.
type Buffer any

// NewArray makes an array of zeros on the Go heap.
func NewArray(spec Spec) Array { return Array{Spec: spec, Data: make([]byte, spec.Bytes())} }

// At returns the element at a position, such as Index gives, from host memory. An integer beyond 2⁵³ is rounded.
func (a Array) At(position int) complex128 { return dtypes[a.DType].load(a.Data, a.Offset+position) }

// Set converts v to the array's dtype and stores it at a position, in host memory.
func (a Array) Set(position int, v complex128) { dtypes[a.DType].store(a.Data, a.Offset+position, v) }

// Member is a view of item i of a batch, whose axes are the first batchAxes. Its Data and Buffer are the whole array's.
func (a Array) Member(batchAxes, i int) Array {
	a.Spec = a.Spec.Member(batchAxes, i)
	return a
}

// Named is an array with the name of its operand or output.
type Named struct {
	Name string
	Array
}
