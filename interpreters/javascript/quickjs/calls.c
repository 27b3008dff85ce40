/* The promises of tool calls. Only prelude/tools.js settles them, so they need no resolving functions. */

static JSObject *call_prototype;

static JSValue set_call_prototype(JSContext *ctx, JSValueConst this, int argc, JSValueConst *argv) {
    call_prototype = JS_VALUE_GET_OBJ(js_dup(argv[0]));
    return JS_UNDEFINED;
}

static JSValue call_promise(JSContext *ctx, JSValueConst this, int argc, JSValueConst *argv) {
    JSPromiseData *data = js_mallocz(ctx, sizeof *data);
    if (!data)
        return JS_EXCEPTION;
    data->promise_state = JS_PROMISE_PENDING;
    data->promise_result = JS_UNDEFINED;
    init_list_head(&data->promise_reactions[0]);
    init_list_head(&data->promise_reactions[1]);
    JSValue promise = JS_NewObjectProtoClass(ctx, JS_MKPTR(JS_TAG_OBJECT, call_prototype), JS_CLASS_PROMISE);
    if (JS_IsException(promise))
        js_free(ctx, data);
    else
        JS_SetOpaqueInternal(promise, data);
    return promise;
}

static JSValue settle(JSContext *ctx, JSValueConst this, int argc, JSValueConst *argv, int rejects) {
    fulfill_or_reject_promise(ctx, argv[0], argv[1], rejects);
    return JS_UNDEFINED;
}

/* Throws where `{ ...call }`, `Object.keys(call)` or `for…in` would find nothing in silence. */
static bool refuse_unawaited(JSContext *ctx, JSObject *object, int flags) {
    if (object->class_id != JS_CLASS_PROMISE || object->shape->proto != call_prototype ||
        object->shape->prop_count > 0 || !(flags & JS_GPN_ENUM_ONLY))
        return false;
    JS_ThrowTypeError(ctx, "the keys were read from a tool call and not its value: add `await`");
    return true;
}
