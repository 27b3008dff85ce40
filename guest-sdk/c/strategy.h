/* The guest ABI for C and C++. A strategy is a WASI command whose input is JSON on stdin:
 *
 *     clang --target=wasm32-wasi -O2 -I guest-sdk/c main.c -o main.wasm
 *
 * Every message is UTF-8 JSON, given by pointer and length, with no terminating NUL.
 */
#ifndef STRATEGY_H
#define STRATEGY_H

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STRATEGY_IMPORT(name) __attribute__((import_module("strategy_v1"), import_name(name)))

/* Sends {"tool": name, "args": value}, or an array of those, and returns the reply's length. */
STRATEGY_IMPORT("dispatch") size_t strategy_dispatch(const char *request, size_t len);

/* Starts one request without waiting for its answer, and returns the call's number. */
STRATEGY_IMPORT("call_start") long long strategy_call_start(const char *request, size_t len);

/* Waits for a started call's answer, and returns its number and its reply's length. Returns 0 after
 * `timeout_ns`, which is negative for no timeout, and -1 if there is nothing to wait for. */
STRATEGY_IMPORT("call_wait") long long strategy_call_wait(long long timeout_ns, size_t *len);

/* Cancels a started call. */
STRATEGY_IMPORT("call_cancel") void strategy_call_cancel(long long seq);

/* Copies the last reply, {"ok": value} or {"error": {...}} or an array of those, to `buffer`. */
STRATEGY_IMPORT("reply") void strategy_reply(char *buffer);

/* Sets the run's output. If this is never called, stdout is the output, as text. */
STRATEGY_IMPORT("output") void strategy_output(const char *json, size_t len);

/* Ends the run as failed, with plain text or {"message", "line"?, "column"?, "help"?}. */
STRATEGY_IMPORT("fail") __attribute__((noreturn)) void strategy_fail(const char *error, size_t len);

#undef STRATEGY_IMPORT

/* Sends a request and returns its reply. Both end in NUL. The caller frees the reply. */
static inline char *strategy_call(const char *request) {
    size_t len = strategy_dispatch(request, strlen(request));
    char *reply = (char *)malloc(len + 1);
    if (!reply) {
        static const char error[] = "no memory for a tool's reply";
        strategy_fail(error, sizeof error - 1);
    }
    strategy_reply(reply);
    reply[len] = '\0';
    return reply;
}

#ifdef __cplusplus
}
#endif

#endif
