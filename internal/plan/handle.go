package plan

// Handle lets a public type hand its model to this module's packages, and promise others none of its methods.
type Handle struct{ model *Model }

// HandleOf wraps a model.
func HandleOf(m *Model) Handle { return Handle{m} }

// Of returns the model behind a handle.
func Of(h Handle) *Model { return h.model }
