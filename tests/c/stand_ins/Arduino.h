// Stands in for an Arduino core on this computer, with the macros that a real one puts in a library's way.
#include <stdio.h>

#define abs(x) ((x) > 0 ? (x) : -(x))
#define bit(b) (1UL << (b))
#define round(x) ((long)((x) + 0.5))
#define HIGH 1
#define LOW 0
typedef unsigned int word;

static struct {
  void begin(long) {}
  void print(const char* text) { fputs(text, stdout); }
  explicit operator bool() const { return true; }
} Serial;

inline unsigned long millis() { return 0; }

void setup();
void loop();

int main() {
  setup();
  loop();
}
