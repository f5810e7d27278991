int ${name}_next_event(${name}_state *state) {
  ${name}_memory *const memory = NET_MEMORY(state);
  if (!memory->event_count) return -1;
  const int event = memory->events[memory->first_event];
  memory->first_event = (memory->first_event + 1) % ${NAME}_MAX_EVENTS, memory->event_count--;
  return event;
}

static void net_note_event(${name}_state *state) {
  ${name}_memory *const memory = NET_MEMORY(state);
  const int16_t event = (int16_t)*NET_EVENT((int8_t *)state->work);
  if (event < 0) return;
  if (memory->event_count == ${NAME}_MAX_EVENTS) ${name}_next_event(state);
  memory->events[(memory->first_event + memory->event_count++) % ${NAME}_MAX_EVENTS] = event;
}
