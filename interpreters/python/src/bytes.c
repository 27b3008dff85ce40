/* Replaces four functions of libc, for the short strings that Python mostly handles. wasmtime runs
 * `memory.copy` and `memory.fill` by calling into the host, which pays only for long runs of bytes,
 * and libc's own loops go a byte at a time. */
#include <stddef.h>
#include <stdint.h>

#define LONG_RUN 128
/* Otherwise the compiler would turn each loop back into a call. */
#define AS_WRITTEN __attribute__((no_builtin))

typedef uint32_t __attribute__((aligned(1), may_alias)) four_bytes;
typedef uint64_t __attribute__((aligned(1), may_alias)) eight_bytes;

__attribute__((noinline)) static void *move_in_host(void *to, const void *from, size_t size) {
    return __builtin_memmove(to, from, size);
}

__attribute__((noinline)) static void *fill_in_host(void *to, int byte, size_t size) {
    return __builtin_memset(to, byte, size);
}

/* Copies the first and the last `type` of the bytes, which covers up to twice its size. */
#define MOVE_ENDS(type)                                                  \
    do {                                                                 \
        type first = *(const type *)from;                                \
        type last = *(const type *)(from + size - sizeof(type));         \
        *(type *)to = first;                                             \
        *(type *)(to + size - sizeof(type)) = last;                      \
    } while (0)

AS_WRITTEN __attribute__((always_inline))
static void *move(char *to, const char *from, size_t size) {
    if (size < 4) {
        if (size) {
            char middle = from[size / 2];
            MOVE_ENDS(char);
            to[size / 2] = middle;
        }
    } else if (size < 8) {
        MOVE_ENDS(four_bytes);
    } else if (size <= 16) {
        MOVE_ENDS(eight_bytes);
    } else if (size > LONG_RUN || (uintptr_t)to - (uintptr_t)from < size) {
        /* The second case is an overlap that copying forwards would spoil. */
        move_in_host(to, from, size);
    } else {
        uint64_t last = *(const eight_bytes *)(from + size - 8);
        for (size_t at = 0; at < size - 8; at += 8) {
            *(eight_bytes *)(to + at) = *(const eight_bytes *)(from + at);
        }
        *(eight_bytes *)(to + size - 8) = last;
    }
    return to;
}

AS_WRITTEN void *memmove(void *to, const void *from, size_t size) { return move(to, from, size); }

AS_WRITTEN void *memcpy(void *to, const void *from, size_t size) { return move(to, from, size); }

AS_WRITTEN void *memset(void *start, int byte, size_t size) {
    char *to = start;
    if (size > LONG_RUN) {
        return fill_in_host(to, byte, size);
    }
    if (size < 8) {
        for (size_t at = 0; at < size; at++) {
            to[at] = byte;
        }
        return to;
    }
    uint64_t word = (uint8_t)byte * 0x0101010101010101ull;
    for (size_t at = 0; at < size - 8; at += 8) {
        *(eight_bytes *)(to + at) = word;
    }
    *(eight_bytes *)(to + size - 8) = word;
    return to;
}

AS_WRITTEN int memcmp(const void *one, const void *other, size_t size) {
    const unsigned char *left = one, *right = other;
    while (size >= 4 && *(const four_bytes *)left == *(const four_bytes *)right) {
        left += 4, right += 4, size -= 4;
    }
    for (; size; left++, right++, size--) {
        if (*left != *right) {
            return *left - *right;
        }
    }
    return 0;
}
