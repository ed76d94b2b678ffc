package device

import "context"

// A GPU compiles each kernel when it is first used, which can take seconds. That is not the job's own time, so whoever runs
// the job can ask to hear of it, through the context that Stream.Begin is given.

type compileObserverKey struct{}

// WithCompileObserver returns a context under which observe is called each time that a stream has to wait for the compiler.
// It runs on the stream's goroutine, and must return once finished is closed or the context has ended.
func WithCompileObserver(ctx context.Context, observe func(finished <-chan struct{})) context.Context {
	return context.WithValue(ctx, compileObserverKey{}, observe)
}

// AwaitCompile is how a back end waits for the compiler. It returns early, with the cause, if ctx ends.
func AwaitCompile(ctx context.Context, finished <-chan struct{}) error {
	select {
	case <-finished:
		return context.Cause(ctx)
	default:
	}
	if observe, ok := ctx.Value(compileObserverKey{}).(func(<-chan struct{})); ok {
		observe(finished)
	}
	select {
	case <-finished:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
