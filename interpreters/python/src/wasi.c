/* The WASI calls that CPython makes as it starts, and the one that opens files. The linker's --wrap
 * sends them here. */
#include "guest.h"

#include <wasi/api.h>

int is_snapshotting;
int has_opened_writer;

/* Defines a call that does `answer` before the snapshot, and goes to the host after it. */
#define WRAP(name, parameters, arguments, answer)    \
    __wasi_errno_t __real___wasi_##name parameters;  \
    __wasi_errno_t __wrap___wasi_##name parameters { \
        if (is_snapshotting) {                       \
            return answer;                           \
        }                                            \
        return __real___wasi_##name arguments;       \
    }

static __wasi_errno_t zeroed(void *result, size_t size) {
    memset(result, 0, size);
    return __WASI_ERRNO_SUCCESS;
}

WRAP(clock_time_get, (__wasi_clockid_t clock, __wasi_timestamp_t precision, __wasi_timestamp_t *now),
     (clock, precision, now), zeroed(now, sizeof *now))

WRAP(clock_res_get, (__wasi_clockid_t clock, __wasi_timestamp_t *tick), (clock, tick),
     zeroed(tick, sizeof *tick))

WRAP(random_get, (uint8_t *bytes, __wasi_size_t size), (bytes, size), zeroed(bytes, size))

WRAP(environ_sizes_get, (__wasi_size_t *count, __wasi_size_t *size), (count, size),
     zeroed(count, sizeof *count) | zeroed(size, sizeof *size))

WRAP(fd_prestat_get, (__wasi_fd_t fd, __wasi_prestat_t *stat), (fd, stat), __WASI_ERRNO_BADF)

WRAP(fd_fdstat_get, (__wasi_fd_t fd, __wasi_fdstat_t *stat), (fd, stat), zeroed(stat, sizeof *stat))

WRAP(fd_filestat_get, (__wasi_fd_t fd, __wasi_filestat_t *stat), (fd, stat),
     zeroed(stat, sizeof *stat))

WRAP(fd_tell, (__wasi_fd_t fd, __wasi_filesize_t *at), (fd, at), __WASI_ERRNO_SPIPE)

WRAP(fd_seek, (__wasi_fd_t fd, __wasi_filedelta_t by, __wasi_whence_t from, __wasi_filesize_t *at),
     (fd, by, from, at), __WASI_ERRNO_SPIPE)

WRAP(poll_oneoff,
     (const __wasi_subscription_t *waits, __wasi_event_t *events, __wasi_size_t count,
      __wasi_size_t *fired),
     (waits, events, count, fired), __WASI_ERRNO_NOTSUP)

__typeof__(__wasi_path_open) __real___wasi_path_open;
__wasi_errno_t __wrap___wasi_path_open(__wasi_fd_t fd, __wasi_lookupflags_t lookup, const char *path,
                                       __wasi_oflags_t flags, __wasi_rights_t rights,
                                       __wasi_rights_t inherited, __wasi_fdflags_t fd_flags,
                                       __wasi_fd_t *opened) {
    has_opened_writer |= (rights & __WASI_RIGHTS_FD_WRITE) != 0;
    return __real___wasi_path_open(fd, lookup, path, flags, rights, inherited, fd_flags, opened);
}
