"""The intermediate representation: what every stage is written in, and every back end is made from."""
