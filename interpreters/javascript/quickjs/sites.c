/* Where a script is, waits or stopped. A site is an array with a function and an offset in its
 * bytecode for each frame, the innermost first. That is cheap enough to take at every tool call. */

#define MAX_FRAMES 16
/* Promises can wait for each other in a circle. */
#define MAX_WAITS 1000

/* The token's own column is right only for some kinds of token. */
static Place token_place(JSParseState *s) {
    return (Place){s->token.line_num, max_int(s->token.ptr - s->token.line_start, 0) + 1};
}

static int offset_of(JSStackFrame *frame) {
    return frame->cur_pc - JS_GetFunctionBytecode(frame->cur_func)->byte_code_buf - 1;
}

static JSValue site_of(JSContext *ctx, JSStackFrame **frames, int count) {
    JSValue items[2 * MAX_FRAMES];
    for (int index = 0; index < count; index++) {
        items[2 * index] = js_dup(frames[index]->cur_func);
        items[2 * index + 1] = js_int32(offset_of(frames[index]));
    }
    return JS_NewArrayFrom(ctx, 2 * count, items);
}

static JSValue current_site(JSContext *ctx, JSValueConst this, int argc, JSValueConst *argv) {
    JSStackFrame *frames[MAX_FRAMES], *frame = ctx->rt->current_stack_frame;
    int count = 0;
    for (; frame && count < MAX_FRAMES; frame = frame->prev_frame) {
        if (JS_GetFunctionBytecode(frame->cur_func) && frame->cur_pc)
            frames[count++] = frame;
    }
    return site_of(ctx, frames, count);
}

static JSPromiseData *promise_data(JSValueConst promise) { return JS_GetOpaque(promise, JS_CLASS_PROMISE); }

static JSValue promise_of(JSValueConst resolve) {
    return JS_VALUE_GET_OBJ(resolve)->u.promise_function_data->promise;
}

/* A pending promise has no result yet, so that field holds the promise that it waits for. This also
 * keeps the waiting function alive when nothing could wake it any more. */
static void note_wait(JSContext *ctx, JSValueConst resolve, JSValueConst awaited) {
    JSPromiseData *waiting = promise_data(promise_of(resolve));
    if (waiting->promise_state == JS_PROMISE_PENDING)
        set_value(ctx, &waiting->promise_result, promise_data(awaited) ? js_dup(awaited) : JS_UNDEFINED);
}

/* The frame of the async function that gave `promise`, if it awaits the other one. */
static JSStackFrame *frame_awaiting(JSPromiseData *promise, JSPromiseData *awaited) {
    struct list_head *link;
    list_for_each(link, &awaited->promise_reactions[0]) {
        JSValue handler = list_entry(link, JSPromiseReactionData, link)->handler;
        JSAsyncFunctionData *function = JS_GetOpaque(handler, JS_CLASS_ASYNC_FUNCTION_RESOLVE);
        if (function && promise_data(promise_of(function->resolving_funcs[0])) == promise)
            return &function->func_state.frame;
    }
    return NULL;
}

/* The `await`s that hold a promise up. Of a long chain, it gives the outer ones. */
static JSValue waiting_site(JSContext *ctx, JSValueConst this, int argc, JSValueConst *argv) {
    JSStackFrame *frames[MAX_FRAMES];
    int first = MAX_FRAMES;
    JSPromiseData *promise = promise_data(argv[0]);
    for (int waits = 0; promise && first > 0 && waits < MAX_WAITS; waits++) {
        JSPromiseData *awaited = promise_data(promise->promise_result);
        JSStackFrame *frame = awaited ? frame_awaiting(promise, awaited) : NULL;
        if (frame)
            frames[--first] = frame;
        promise = awaited;
    }
    return site_of(ctx, frames + first, MAX_FRAMES - first);
}

static JSValue watched = JS_UNDEFINED;
static int stopped_at = -1;

/* Has `last_stop` tell where this async function last returned, threw or awaited. */
static JSValue watch(JSContext *ctx, JSValueConst this, int argc, JSValueConst *argv) {
    set_value(ctx, &watched, js_dup(argv[0]));
    stopped_at = -1;
    return JS_UNDEFINED;
}

static void note_stop(JSStackFrame *frame) {
    if (JS_VALUE_GET_OBJ(frame->cur_func) == JS_VALUE_GET_OBJ(watched))
        stopped_at = offset_of(frame);
}

static JSValue last_stop(JSContext *ctx, JSValueConst this, int argc, JSValueConst *argv) {
    JSValueConst items[] = {watched, js_int32(stopped_at)};
    return js_create_array(ctx, stopped_at < 0 ? 0 : 2, items);
}

/* Gives `[name, file, line, column]` for each frame of a site. */
static JSValue site_frames(JSContext *ctx, JSValueConst this, int argc, JSValueConst *argv) {
    JSValue *items, frames[MAX_FRAMES];
    uint32_t length = 0, count = 0;
    js_get_fast_array(ctx, argv[0], &items, &length);
    for (uint32_t at = 0; at + 1 < length && count < MAX_FRAMES; at += 2) {
        JSFunctionBytecode *code = JS_GetFunctionBytecode(items[at]);
        if (!code)
            continue;
        int column, line = find_line_num(ctx, code, JS_VALUE_GET_INT(items[at + 1]), &column);
        const char *name = get_func_name(ctx, items[at]);
        JSValue frame[] = {JS_NewString(ctx, name ? name : ""), JS_AtomToString(ctx, code->filename),
                           js_int32(line), js_int32(column)};
        JS_FreeCString(ctx, name);
        frames[count++] = JS_NewArrayFrom(ctx, countof(frame), frame);
    }
    return JS_NewArrayFrom(ctx, count, frames);
}
