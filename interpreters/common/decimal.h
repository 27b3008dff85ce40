/* Numbers as JSON mostly has them, such as 19.99, to and from text without the general algorithms. */
#ifndef DECIMAL_H
#define DECIMAL_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With no more digits than this, an integer and its power of ten are exact as doubles, and no two
 * decimals are the same double. */
#define EXACT_DIGITS 15
#define EXACT_LIMIT 1e15
/* Room for what `write_digits` and `write_short_decimal` write. */
#define DECIMAL_ROOM 24

/* The bytes are known to be a JSON number. Fails if it is long, or has an exponent. */
static inline bool read_short_decimal(const uint8_t *start, const uint8_t *end, double *number) {
    bool is_negative = *start == '-', in_fraction = false;
    const uint8_t *at = start + is_negative;
    int64_t digits = 0, scale = 1;
    if (end - at > EXACT_DIGITS)
        return false;
    for (; at < end; at++) {
        if (*at == '.') {
            in_fraction = true;
        } else if (*at >= '0' && *at <= '9') {
            digits = digits * 10 + (*at - '0');
            scale *= in_fraction ? 10 : 1;
        } else {
            return false;
        }
    }
    double size = (double)digits / (double)scale;
    *number = is_negative ? -size : size;
    return true;
}

/* Writes a number with that many places after its point. The text ends at `end`; gives its start. */
static inline char *write_digits(char *end, int64_t number, int places) {
    uint64_t digits = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        *--end = '0' + digits % 10;
        digits /= 10;
        if (--places == 0)
            *--end = '.';
    } while (digits || places >= 0);
    if (number < 0)
        *--end = '-';
    return end;
}

/* The same for the shortest decimal that reads as `number`. Gives NULL if that is long, or so small
 * that a language might write it with an exponent. */
static inline char *write_short_decimal(char *end, double number) {
    if (fabs(number) < 1e-4)
        return NULL;
    double scale = 1;
    for (int places = 0; fabs(number * scale) < EXACT_LIMIT; places++, scale *= 10) {
        double digits = nearbyint(number * scale);
        if (digits / scale == number)
            return write_digits(end, (int64_t)digits, places);
    }
    return NULL;
}

#endif
