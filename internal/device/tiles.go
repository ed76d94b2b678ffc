package device

// Tiles moves blocks of a host matrix.
type Tiles interface{}
