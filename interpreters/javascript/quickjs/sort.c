/* `Array.prototype.sort`. Nearly all of its time goes to the script's comparisons, and merging needs
 * fewer of them than QuickJS's quicksort. A comparison gets the later element first, as in V8, so that
 * one that never returns 0, such as `a < b ? -1 : 1`, orders ties as it does in Node. */

/* A comparison like `(a, b) => b.total - a.total` or `(a, b) => a - b`. Calling it would take several
 * times as long as reading the two numbers. */
typedef struct {
    bool is_known;
    /* For each side of the `-`, its argument, and its field or JS_ATOM_NULL. */
    int argument[2];
    JSAtom field[2];
} Difference;

typedef struct {
    struct array_sort_context *context;
    Difference difference;
} Order;

static Difference as_difference(JSValueConst function) {
    Difference found = {0};
    if (JS_GetClassID(function) != JS_CLASS_BYTECODE_FUNCTION)
        return found;
    /* Code ends in a return or the like, so no read below passes its end. */
    const uint8_t *code = JS_VALUE_GET_OBJ(function)->u.func.function_bytecode->byte_code_buf;
    for (int side = 0; side < 2; side++) {
        if (*code != OP_get_arg0 && *code != OP_get_arg1)
            return found;
        found.argument[side] = *code++ - OP_get_arg0;
        if (*code == OP_get_field) {
            found.field[side] = get_u32(code + 1);
            code += 5;
        }
    }
    found.is_known = code[0] == OP_sub && code[1] == OP_return;
    return found;
}

/* Fails unless the value, or a plain field of its own, is a number. */
static inline bool read_number_at(JSValueConst value, JSAtom field, double *number) {
    if (field != JS_ATOM_NULL) {
        JSProperty *property;
        JSShapeProperty *shape =
            JS_IsObject(value) ? find_own_property(&property, JS_VALUE_GET_OBJ(value), field) : NULL;
        if (!shape || shape->flags & JS_PROP_TMASK)
            return false;
        value = property->u.value;
    }
    return js_arith_to_float64(value, number);
}

/* Below zero if `one` comes first. */
static inline int compare_slots(ValueSlot *one, ValueSlot *other, Order *order) {
    Difference *it = &order->difference;
    double left, right;
    if (!it->is_known || !read_number_at((it->argument[0] ? other : one)->val, it->field[0], &left) ||
        !read_number_at((it->argument[1] ? other : one)->val, it->field[1], &right))
        return js_array_cmp_generic(one, other, order->context);
    /* With a NaN they are tied. */
    return left < right ? -1 : left > right ? 1 : one->pos < other->pos ? -1 : 1;
}

/* `spare` has room for half of the slots. */
static void merge_halves(ValueSlot *slots, size_t count, ValueSlot *spare, Order *order) {
    if (count < 2)
        return;
    size_t half = count / 2;
    ValueSlot *right = slots + half, *end = slots + count;
    merge_halves(slots, half, spare, order);
    merge_halves(right, count - half, spare, order);
    /* This makes sorted input cheap. */
    if (count >= 16 && compare_slots(right, right - 1, order) >= 0)
        return;
    memcpy(spare, slots, half * sizeof *slots);
    for (ValueSlot *left = spare; left < spare + half;) {
        bool takes_right = right < end && compare_slots(right, left, order) < 0;
        *slots++ = takes_right ? *right++ : *left++;
    }
}

static void merge_sort(ValueSlot *slots, size_t count, struct array_sort_context *context) {
    ValueSlot *spare = js_malloc(context->ctx, (count / 2 + 1) * sizeof *slots);
    if (spare)
        merge_halves(slots, count, spare, &(Order){context, as_difference(context->method)});
    else
        context->exception = 1;
    js_free(context->ctx, spare);
}
