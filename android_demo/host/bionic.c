/* What Android's x86-64 interpreter takes from Android's libc, where glibc lacks it or differs. `check` forwards every
 * other name to glibc. With both, the very library that goes into the APK runs on a Linux JVM. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BIONIC_FILE_BYTES = 152 };
enum { BIONIC_SC_PAGESIZE = 0x27, BIONIC_SC_PAGE_SIZE, BIONIC_SC_NPROCESSORS_CONF = 0x60, BIONIC_SC_NPROCESSORS_ONLN };

/* Android's stdin, stdout and stderr, which are not glibc's FILEs. The library prints only a copy of its log. */
char __sF[3 * BIONIC_FILE_BYTES];
int bionic_fprintf(FILE *file, const char *format, ...) { return 0; }
int bionic_vfprintf(FILE *file, const char *format, va_list arguments) { return 0; }
int bionic_fputc(int character, FILE *file) { return character; }

int __android_log_vprint(int priority, const char *tag, const char *format, va_list arguments) {
  vfprintf(stderr, format, arguments);
  return fputc('\n', stderr);
}

void bionic_android_set_abort_message(const char *message) { fprintf(stderr, "%s\n", message); }

int *bionic___errno(void) { return &errno; }

size_t bionic___strlen_chk(const char *text, size_t room) { return strnlen(text, room); }

int bionic___system_property_get(const char *name, char *value) { return *value = '\0'; }

long bionic_sysconf(int name) {
  switch (name) {
    case BIONIC_SC_PAGESIZE:
    case BIONIC_SC_PAGE_SIZE: return sysconf(_SC_PAGESIZE);
    case BIONIC_SC_NPROCESSORS_CONF: return sysconf(_SC_NPROCESSORS_CONF);
    case BIONIC_SC_NPROCESSORS_ONLN: return sysconf(_SC_NPROCESSORS_ONLN);
    default: return -1;
  }
}
