/* Starts afresh. A state that is all zeros is also at the start. */
void ${name}_reset(${name}_state *state);
