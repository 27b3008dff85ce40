/* wasi-libc accepts any locale's name, and then acts as in C. The linker's --wrap sends CPython here. */
#include "guest.h"

static int exists(const char *name, size_t length) {
    static const char *const names[] = {"C", "POSIX", "C.UTF-8", "C.utf8"};
    for (size_t at = 0; at < Py_ARRAY_LENGTH(names); at++) {
        if (strlen(names[at]) == length && !strncmp(names[at], name, length)) {
            return 1;
        }
    }
    return 0;
}

char *__real_setlocale(int category, const char *name);
char *__wrap_setlocale(int category, const char *name) {
    if (!name) {
        return __real_setlocale(category, NULL);
    }
    /* wasi-libc would take any name from the environment. */
    if (!*name) {
        return __real_setlocale(category, "C.UTF-8");
    }
    /* What LC_ALL gave, and a script may put back, is a name for each category with `;` between. */
    for (const char *part = name;; part++) {
        size_t length = strcspn(part, ";");
        if (!exists(part, length)) {
            return NULL;
        }
        part += length;
        if (!*part) {
            return __real_setlocale(category, name);
        }
    }
}
