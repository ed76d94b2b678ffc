// Package storage manages the host memory that the server shares with its workers, and the matrices stored in it.
//
// The Arena is that memory: one mapping of --host-memory bytes. Each request allocates its buffers through an Account,
// which charges them to a tenant and frees them all together. A request that does not fit waits in a queue.
//
// The Store keeps a buffer beyond its request, as a Matrix with an id. (A "matrix" here is an array of any dtype and
// shape.) A matrix is filled once, by a request's body, an upload in parts or a job, and then never changes. It lasts
// until it is deleted or nothing keeps it (lifetime.go). An account that uses a matrix holds a reference to it, which keeps its memory
// valid even after that. A saved matrix also has a file, and its memory is then only a cache of the file.
//
// A job's output may be ready while it is still only on a device. Its host memory is then reserved but unwritten, so whoever
// reads Data must first call AwaitWritten.
//
// When memory or a quota runs short, the store evicts what costs its owners least: see evict.go.
//
// Locks are taken in the order Matrix.finishMu, Matrix.fileMu, Store.mu, Arena.mu.
package storage
