package openblas

// The calling convention of Fortran, which BLAS and LAPACK share. Every argument is passed by reference, and the length
// of each string follows the last argument.

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/linalgd/linalgd/internal/array"
)

// ErrNoLAPACK says that the library was built without a LAPACK routine that was called.
var ErrNoLAPACK = errors.New("this OpenBLAS was built without LAPACK")

// Routines is the library's routines for one element type.
type Routines[T array.Float] struct{ Library *Library }

// Matrix is a column-major matrix as an argument. It stands for two in Fortran: the array and its leading dimension.
type Matrix[T array.Float] struct {
	// Data is the memory from the first entry on.
	Data               []T
	Rows, Cols, Stride int
	// BatchStride is the distance to the next matrix, in a call that is repeated for a batch.
	BatchStride int
}

// Workspace is an argument of LAPACK whose size the routine is asked for first. It stands for two in Fortran: the array
// and its length.
type Workspace int

// The kinds of Workspace, under LAPACK's names.
const (
	// Work holds elements.
	Work Workspace = iota
	// RWork holds real numbers of the elements' precision.
	RWork
	// IWork holds integers.
	IWork
)

// ComplexOnly wraps an argument that only the complex form of a routine has.
type ComplexOnly struct{ Argument any }

// LAPACK calls a routine. name is without the dtype's letter, as in "geqrf", and gives both forms where the real and the
// complex one differ, as in "syevd/heevd". args are the routine's, in order, without the final info:
//
//   - a byte is an option such as 'L';
//   - an int, a T, a float32 or a float64 is a number;
//   - a []T, []float32 or []float64 is an array, which must be as long as the routine needs;
//   - a []int is scratch space for that many integers;
//   - Matrix, Workspace and ComplexOnly are described with their types.
//
// A positive info is returned, since its meaning depends on the routine. A negative one is an error. The call cannot be
// cancelled, and takes its workspace from the Go heap.
func (r Routines[T]) LAPACK(name string, args ...any) (info int, err error) {
	name = r.fullName(name)
	function := r.Library.address(name)
	if function == 0 {
		return 0, fmt.Errorf("calling %s: %w", name, ErrNoLAPACK)
	}
	// Drop or unwrap each ComplexOnly, and give each Workspace the length -1, which asks for its size.
	var resolved []any
	var workspaces []*workspace
	for _, arg := range args {
		if wrapped, ok := arg.(ComplexOnly); ok {
			if !r.dtype().IsComplex() {
				continue
			}
			arg = wrapped.Argument
		}
		if kind, ok := arg.(Workspace); ok {
			dtype := r.workspaceDType(kind)
			query := &workspace{Array: array.NewArray(array.NewSpec(dtype, 1)), length: -1}
			arg, workspaces = query, append(workspaces, query)
		}
		resolved = append(resolved, arg)
	}
	run := func() (int, error) {
		var status int
		r.call(function, 1, append(slices.Clip(resolved), &status)...)
		// A library with 32-bit integers has written only the low half.
		if status = int(int32(status)); status < 0 {
			return 0, fmt.Errorf("%s refused its argument number %d", name, -status)
		}
		return status, nil
	}
	if info, err = run(); err != nil || len(workspaces) == 0 {
		return info, err
	}
	for _, w := range workspaces {
		// The answer is in the first element. A large one may have been rounded down to fit a float.
		wanted := real(w.At(0))
		w.length = max(1, int(wanted+math.Floor(2*wanted*w.DType.Eps())))
		if w.length > r.Library.MaxInt {
			return 0, fmt.Errorf("%s wants a workspace of %d elements, which the library's integers cannot count", name, w.length)
		}
		w.Array = array.NewArray(array.NewSpec(w.DType, w.length))
	}
	return run()
}

// workspace is the memory of a Workspace argument.
type workspace struct {
	array.Array
	length int
}

func (r Routines[T]) workspaceDType(kind Workspace) array.DType {
	switch {
	case kind == Work:
		return r.dtype()
	case kind == IWork:
		return array.Int64 // wide enough for either kind of library
	case r.dtype().IsSingle():
		return array.Float32
	default:
		return array.Float64
	}
}

func (Routines[T]) dtype() array.DType {
	switch any(T(0)).(type) {
	case float32:
		return array.Float32
	case float64:
		return array.Float64
	case complex64:
		return array.Complex64
	default:
		return array.Complex128
	}
}

// fullName turns "syrk/herk" into "ssyrk", "dsyrk", "cherk" or "zherk".
func (r Routines[T]) fullName(name string) string {
	realName, complexName, differ := strings.Cut(name, "/")
	if differ && r.dtype().IsComplex() {
		name = complexName
	} else {
		name = realName
	}
	return string("sdcz"[r.dtype()-array.Float32]) + name
}

// call calls a function count times, and moves each Matrix on by its BatchStride in between. The arguments are those of
// LAPACK, or an *int for the function to set.
func (r Routines[T]) call(function uintptr, count int, args ...any) {
	f, letters := &frame{}, 0
	for _, arg := range args {
		switch v := arg.(type) {
		case byte:
			addScalar(f, v)
			letters++
		case int:
			r.addInt(f, v)
		case *int:
			f.add(unsafe.Pointer(v), 0)
		case T:
			addScalar(f, v)
		case float32:
			addScalar(f, v)
		case float64:
			addScalar(f, v)
		case []T:
			addArray(f, v, 0)
		case []float32:
			addArray(f, v, 0)
		case []float64:
			addArray(f, v, 0)
		case []int:
			addArray(f, v, 0)
		case Matrix[T]:
			if v.Rows > 0 && v.Cols > 0 {
				// The library would not notice a matrix that ends beyond its memory. This panics.
				_ = v.Data[(count-1)*v.BatchStride+(v.Cols-1)*v.Stride+v.Rows-1]
			}
			addArray(f, v.Data, v.BatchStride)
			r.addInt(f, max(1, v.Stride))
		case *workspace:
			addArray(f, v.Data, 0)
			r.addInt(f, v.length)
		default:
			panic(fmt.Sprintf("Fortran takes no %T", arg))
		}
	}
	// Each option is a string of length 1.
	for i := range letters {
		f.words[f.length+i] = 1
	}

	// callers is a semaphore that limits the threads inside the library.
	r.Library.callers <- struct{}{}
	defer func() { <-r.Library.callers }()
	for range count {
		callAddress(function, f.words[:f.length+letters]...)
		for i, step := range f.steps[:f.length] {
			f.words[i] += step
		}
	}
	runtime.KeepAlive(f)
}

// maxArguments is room for the longest of LAPACK's argument lists that are in common use, with the strings' lengths.
const maxArguments = 24

// frame is the arguments of one call.
type frame struct {
	length int
	// words is what the function is given, and steps how many bytes each word moves on for the next member of a batch.
	words, steps [maxArguments]uintptr
	// pointers keeps what the words point to alive, and on the heap, where it does not move.
	pointers [maxArguments]unsafe.Pointer
	// scalars has room for each argument that is a number or a letter.
	scalars [maxArguments]complex128
}

func (f *frame) add(pointer unsafe.Pointer, step uintptr) {
	f.pointers[f.length], f.words[f.length], f.steps[f.length] = pointer, uintptr(pointer), step
	f.length++
}

func addScalar[E byte | int | array.Float](f *frame, value E) {
	place := unsafe.Pointer(&f.scalars[f.length])
	*(*E)(place) = value
	f.add(place, 0)
}

func addArray[E any](f *frame, data []E, batchStride int) {
	var element E
	f.add(unsafe.Pointer(unsafe.SliceData(data)), uintptr(batchStride)*unsafe.Sizeof(element))
}

// addInt passes 64 bits. Every supported machine is little-endian, so a library with 32-bit integers reads the low half.
func (r Routines[T]) addInt(f *frame, value int) {
	if value > r.Library.MaxInt {
		panic(fmt.Sprintf("%d is too large for the library's integers", value))
	}
	addScalar(f, value)
}
