/* `strftime` with glibc's directives and flags. wasi-libc's gives nothing at all for a format that
 * holds one that it lacks. The linker's --wrap sends CPython here. */
#include "guest.h"

#include <ctype.h>

/* CPython gives "" once a result outgrows 256 characters for each of the format's. */
#define WIDEST 999

typedef struct {
    wchar_t *text;
    size_t capacity;
    /* It goes on counting past the capacity. */
    size_t length;
} Output;

typedef struct {
    /* The last of `-`, `_` and `0`, if any. */
    char padding;
    int upper, other_case, width;
} Flags;

static void format_time(Output *out, const wchar_t *format, const struct tm *time);

static void put(Output *out, wchar_t character) {
    if (out->length < out->capacity) {
        out->text[out->length] = character;
    }
    out->length++;
}

static void put_wide(Output *out, const wchar_t *text, size_t length, Flags flags) {
    for (size_t filled = length; filled < (size_t)flags.width; filled++) {
        put(out, flags.padding == '0' ? '0' : ' ');
    }
    for (size_t at = 0; at < length; at++) {
        put(out, flags.upper ? toupper(text[at]) : text[at]);
    }
}

static void put_number(Output *out, long long number, int digits, char padding, Flags flags) {
    padding = flags.padding ? flags.padding : padding;
    int width = padding == '-' ? flags.width : Py_MAX(digits, flags.width);
    char text[WIDEST + 1];
    snprintf(text, sizeof text, padding == '0' ? "%0*lld" : "%*lld", width, number);
    for (char *at = text; *at; at++) {
        put(out, *at);
    }
}

static void put_name(Output *out, const char *name, int lower, Flags flags) {
    Flags padding = {flags.padding, .width = Py_MAX(flags.width - (int)strlen(name), 0)};
    put_wide(out, L"", 0, padding);
    for (; *name; name++) {
        unsigned char byte = *name;
        put(out, lower ? tolower(byte) : flags.upper ? toupper(byte) : byte);
    }
}

static void put_expansion(Output *out, const wchar_t *format, const struct tm *time, Flags flags) {
    wchar_t text[64];
    Output inner = {text, Py_ARRAY_LENGTH(text)};
    format_time(&inner, format, time);
    put_wide(out, text, inner.length, flags);
}

static const char *from_libc(char letter, const struct tm *time) {
    static char text[32];
    return strftime(text, sizeof text, (char[]){'%', letter, 0}, time) ? text : "";
}

static int last_two_digits(long long year) { return (year % 100 + 100) % 100; }

/* Gives 0 if there is no such directive. */
static int put_directive(Output *out, char letter, const struct tm *time, Flags flags) {
    long long year = time->tm_year + 1900LL;
    switch (letter) {
    case 'a': case 'A': case 'b': case 'B': case 'h':
        flags.upper |= flags.other_case;
        put_name(out, from_libc(letter, time), 0, flags);
        break;
    case 'p': case 'P':
        put_name(out, from_libc('p', time), letter == 'P' || flags.other_case, flags);
        break;
    case 'd': case 'H': case 'I': case 'm': case 'M': case 'S': case 'U': case 'V': case 'W':
        put_number(out, atoll(from_libc(letter, time)), 2, '0', flags);
        break;
    case 'G': case 'u': case 'w':
        put_number(out, atoll(from_libc(letter, time)), 1, '0', flags);
        break;
    case 'j': put_number(out, time->tm_yday + 1, 3, '0', flags); break;
    case 'e': put_number(out, time->tm_mday, 2, '_', flags); break;
    case 'k': put_number(out, time->tm_hour, 2, '_', flags); break;
    case 'l': put_number(out, (time->tm_hour + 11) % 12 + 1, 2, '_', flags); break;
    case 'Y': put_number(out, year, 1, '0', flags); break;
    case 'y': put_number(out, last_two_digits(year), 2, '0', flags); break;
    case 'g': put_number(out, last_two_digits(atoll(from_libc('G', time))), 2, '0', flags); break;
    case 'C': put_number(out, (year - last_two_digits(year)) / 100, 1, '0', flags); break;
    case 's': {
        /* Local time is UTC. */
        struct tm copy = *time;
        put_number(out, timegm(&copy), 1, '_', flags);
        break;
    }
    case 'z':
        if (time->tm_isdst >= 0) {
            long minutes = labs(time->tm_gmtoff) / 60;
            put_name(out, time->tm_gmtoff < 0 ? "-" : "+", 0, flags);
            put_number(out, minutes / 60 * 100 + minutes % 60, 4, '0', flags);
        }
        break;
    case 'Z': {
        const char *local = time->tm_isdst >= 0 ? "UTC" : "";
        put_name(out, time->tm_zone ? time->tm_zone : local, flags.other_case, flags);
        break;
    }
    case 'c': put_expansion(out, L"%a %b %e %T %Y", time, flags); break;
    case 'D': case 'x': put_expansion(out, L"%m/%d/%y", time, flags); break;
    case 'F': put_expansion(out, L"%Y-%m-%d", time, flags); break;
    case 'r': put_expansion(out, L"%I:%M:%S %p", time, flags); break;
    case 'R': put_expansion(out, L"%H:%M", time, flags); break;
    case 'T': case 'X': put_expansion(out, L"%H:%M:%S", time, flags); break;
    case 'n': put_name(out, "\n", 0, flags); break;
    case 't': put_name(out, "\t", 0, flags); break;
    case '%': put_name(out, "%", 0, flags); break;
    default: return 0;
    }
    return 1;
}

static const wchar_t *read_flags(const wchar_t *at, Flags *flags) {
    for (; *at && strchr("-_0^#", *at); at++) {
        if (*at == '^') {
            flags->upper = 1;
        } else if (*at == '#') {
            flags->other_case = 1;
        } else {
            flags->padding = *at;
        }
    }
    for (; isdigit(*at); at++) {
        flags->width = Py_MIN(flags->width * 10 + (*at - '0'), WIDEST + 1);
    }
    return at;
}

/* CPython passes only the ASCII parts of a format. */
static void format_time(Output *out, const wchar_t *format, const struct tm *time) {
    while (*format) {
        if (*format != '%') {
            put(out, *format++);
            continue;
        }
        Flags flags = {0};
        const wchar_t *at = read_flags(format + 1, &flags);
        int is_valid = 1;
        /* These ask for a locale's other forms, which some directives take and C does not have. */
        if (*at == 'E' || *at == 'O') {
            const char *takers = *at++ == 'E' ? "%CPRTXYZcnprstuxyz" : "%BCGHIMPRSTUVWZbdeghjklmnprstuwyz";
            is_valid = strchr(takers, *at) != NULL;
        }
        const wchar_t *end = *at ? at + 1 : at;
        if (flags.width > WIDEST) {
            put_wide(out, format, end - format, (Flags){0});
        } else if (!is_valid || !put_directive(out, *at, time, flags)) {
            put_wide(out, format, end - format, flags);
        }
        format = end;
    }
}

size_t __wrap_wcsftime(wchar_t *text, size_t capacity, const wchar_t *format, const struct tm *time) {
    Output out = {text, capacity};
    format_time(&out, format, time);
    put(&out, 0);
    return out.length <= capacity ? out.length - 1 : 0;
}
