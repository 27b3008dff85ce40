/* The imports that the host offers to interpreters alone. docs/reference/interpreters.md defines
 * them. Compile with `-I guest-sdk/c`, for the imports that every guest has.
 */
#ifndef STRATEGY_SCRIPT_H
#define STRATEGY_SCRIPT_H

#include "strategy.h"

#define STRATEGY_IMPORT(name) __attribute__((import_module("strategy_script_v1"), import_name(name)))

/* Each gives its text's length, and copies the text to `buffer` only if it fits `capacity`. */
STRATEGY_IMPORT("source") size_t strategy_source(char *buffer, size_t capacity);
STRATEGY_IMPORT("input") size_t strategy_input(char *buffer, size_t capacity);

/* Tells the host {"warning": ...}, {"error": ...} or {"call": ...}. */
STRATEGY_IMPORT("note") void strategy_note(const char *json, size_t len);

/* Asks which tool a name with `_` in it means, and gives the length of a reply to fetch. */
STRATEGY_IMPORT("resolve") size_t strategy_resolve(const char *name, size_t len);

/* The number of the REPL's cell that is running, from 1. */
STRATEGY_IMPORT("cell_number") long long strategy_cell_number(void);

/* As `strategy_fail`, but it returns, so that the interpreter is fit for another cell. */
STRATEGY_IMPORT("raise") void strategy_raise(const char *json, size_t len);

#undef STRATEGY_IMPORT

/* The whole text of `strategy_source` or `strategy_input`, which may hold NULs, with one after it.
 * The caller frees it. */
static inline char *strategy_fetch(size_t (*copy)(char *, size_t), size_t *len) {
    *len = copy(NULL, 0);
    char *text = (char *)malloc(*len + 1);
    if (!text) {
        static const char error[] = "no memory for the script or its input";
        strategy_fail(error, sizeof error - 1);
    }
    copy(text, *len);
    text[*len] = '\0';
    return text;
}

#endif
