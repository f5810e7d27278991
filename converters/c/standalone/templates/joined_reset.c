void ${name}_reset(${name}_state *state) { memset(NET_MEMORY(state), 0, sizeof(${name}_memory)); }
