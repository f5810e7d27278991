"""The float64 reference that every back end is held to. It shares no framing or transform with the IR."""
