/* $about. ${name}.h says how to call it.

   Read it from the end. Samples go into a queue. A segment takes windows from queues, runs some stages on them, and
   hands the result to another queue or to the output. A stage that needs the whole clip adds a pass over it. */
#include "${name}.h"
