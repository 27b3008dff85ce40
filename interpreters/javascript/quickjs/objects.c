/* Short cuts for making objects and reading their properties. */

#define MAX_KEPT 512
#define MAX_KEPT_KEYS 32

/* An object passes through a shape for each key that it gains. No object stays in those on the way,
 * so they would be made and freed again for each. They are kept until the next search for cycles. */
static JSShape *kept[MAX_KEPT];
static int kept_count;

static void keep_shape(JSShape *shape) {
    if (shape->is_hashed && shape->prop_count <= MAX_KEPT_KEYS && kept_count < MAX_KEPT)
        kept[kept_count++] = js_dup_shape(shape);
}

static void release_shapes(JSRuntime *rt) {
    while (kept_count > 0)
        js_free_shape(rt, kept[--kept_count]);
}

/* Adds a new key to an ordinary object, or the next item to an array, and takes the value. It gives 1
 * for success and -1 for an exception. In any other case it gives 0, and has done nothing. */
static inline int define_new(JSContext *ctx, JSValueConst object, JSAtom key, JSValue value, int flags) {
    if (!JS_IsObject(object) || (flags & ~(JS_PROP_C_W_E | JS_PROP_THROW)))
        return 0;
    JSObject *p = JS_VALUE_GET_OBJ(object);
    if (!p->extensible)
        return 0;
    if (p->is_exotic) {
        bool appends = p->class_id == JS_CLASS_ARRAY && p->fast_array &&
                       key == __JS_AtomFromUInt32(p->u.array.count) &&
                       (flags & JS_PROP_C_W_E) == JS_PROP_C_W_E &&
                       (get_shape_prop(p->shape)->flags & JS_PROP_WRITABLE);
        return appends ? add_fast_array_element(ctx, p, value, flags) : 0;
    }
    if (find_own_property1(p, key))
        return 0;
    JSProperty *property = add_property(ctx, p, key, flags & JS_PROP_C_W_E);
    if (!property) {
        JS_FreeValue(ctx, value);
        return -1;
    }
    property->u.value = value;
    return 1;
}

/* For any key but an index, an array is an ordinary object. */
static inline bool is_array_name(JSObject *object, JSAtom key) {
    return object->class_id == JS_CLASS_ARRAY && !__JS_AtomIsTaggedInt(key);
}

/* Finds a method of a string, if `String.prototype` itself has it. */
static inline bool string_method(JSContext *ctx, JSValueConst value, JSAtom key, JSValue *method) {
    if (JS_VALUE_GET_TAG(value) != JS_TAG_STRING || key == JS_ATOM_length || __JS_AtomIsTaggedInt(key))
        return false;
    JSProperty *property;
    JSShapeProperty *found = find_own_property(&property, JS_VALUE_GET_OBJ(ctx->class_proto[JS_CLASS_STRING]), key);
    if (!found || (found->flags & JS_PROP_TMASK))
        return false;
    *method = js_dup(property->u.value);
    return true;
}

/* Puts an array's next item and `false` on the stack, if `next` is the built-in one and has an item. */
static inline bool next_array_item(JSValueConst iterator, JSValueConst next, JSValue *stack) {
    JSArrayIteratorData *state = JS_GetOpaque(iterator, JS_CLASS_ARRAY_ITERATOR);
    if (!state || state->kind != JS_ITERATOR_KIND_VALUE || !JS_IsObject(state->obj) || !JS_IsObject(next))
        return false;
    JSObject *array = JS_VALUE_GET_OBJ(state->obj), *function = JS_VALUE_GET_OBJ(next);
    if (function->class_id != JS_CLASS_C_FUNCTION ||
        function->u.cfunc.c_function.iterator_next != js_array_iterator_next ||
        array->class_id != JS_CLASS_ARRAY || !array->fast_array || state->idx >= array->u.array.count)
        return false;
    stack[0] = js_dup(array->u.array.u.values[state->idx++]);
    stack[1] = JS_FALSE;
    return true;
}
