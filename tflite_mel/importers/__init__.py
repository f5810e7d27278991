"""Each library's own arguments, translated into the fields of a Spec."""
