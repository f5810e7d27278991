/* Gives the class of the oldest event that has not been taken yet, or -1 if there is none. */
int ${name}_next_event(${name}_state *state);
