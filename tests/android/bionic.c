/* The few calls in which Android's C library differs from glibc on x86-64. bionic.py forwards the rest. */
#define _GNU_SOURCE
#include <errno.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* stdin, stdout and stderr, as an array of bionic's own FILE structure. */
char bionic___sF[3][152];

static FILE *host_file(void *file) {
    char *address = file, *first = (char *)bionic___sF;
    return address >= first && address < first + sizeof bionic___sF ? stderr : file;
}

int bionic_vfprintf(void *file, const char *format, va_list rest) { return vfprintf(host_file(file), format, rest); }
int bionic_fputc(int byte, void *file) { return fputc(byte, host_file(file)); }
int bionic_fflush(void *file) { return fflush(host_file(file)); }

size_t bionic_fwrite(const void *data, size_t size, size_t count, void *file) {
    return fwrite(data, size, count, host_file(file));
}

int bionic_fprintf(void *file, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    int written = bionic_vfprintf(file, format, rest);
    va_end(rest);
    return written;
}

int bionic___android_log_vprint(int priority, const char *tag, const char *format, va_list rest) {
    vfprintf(stderr, format, rest);
    return fputc('\n', stderr);
}

long bionic_sysconf(int name) {
    switch (name) {
    case 0x27: case 0x28: return sysconf(_SC_PAGESIZE);
    case 0x60: return sysconf(_SC_NPROCESSORS_CONF);
    case 0x61: return sysconf(_SC_NPROCESSORS_ONLN);
    default: return -1;
    }
}

int *bionic___errno(void) { return &errno; }
size_t bionic___strlen_chk(const char *text, size_t limit) { return strlen(text); }
void bionic_android_set_abort_message(const char *message) { fputs(message, stderr); }

int bionic___system_property_get(const char *name, char *value) {
    value[0] = 0;
    return 0;
}
