"""Pictures of features. They need matplotlib."""
