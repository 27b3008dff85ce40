/* `Array.prototype.sort`. Nearly all of its time goes to the script's comparisons, and merging needs
 * fewer of them than QuickJS's quicksort. A comparison gets the later element first, as in V8, so that
 * one that never returns 0, such as `a < b ? -1 : 1`, orders ties as it does in Node. */

/* A comparison like `(a, b) => b.total - a.total` or `(a, b) => a - b`. Calling it would take many
 * times as long as reading each element's number once. */
typedef struct {
    bool is_known, is_descending;
    /* Or JS_ATOM_NULL. */
    JSAtom field;
} Difference;

typedef struct {
    struct array_sort_context *context;
    /* Whether the slots' keys tell their order. */
    bool has_keys;
} Order;

static Difference as_difference(JSValueConst function) {
    if (JS_GetClassID(function) != JS_CLASS_BYTECODE_FUNCTION)
        return (Difference){0};
    /* Code ends in a return or the like, so no read below passes its end. */
    const uint8_t *code = JS_VALUE_GET_OBJ(function)->u.func.function_bytecode->byte_code_buf;
    int argument[2];
    JSAtom field[2] = {JS_ATOM_NULL, JS_ATOM_NULL};
    for (int side = 0; side < 2; side++) {
        if (*code != OP_get_arg0 && *code != OP_get_arg1)
            return (Difference){0};
        argument[side] = *code++ - OP_get_arg0;
        if (*code == OP_get_field) {
            field[side] = get_u32(code + 1);
            code += 5;
        }
    }
    bool is_alike = argument[0] != argument[1] && field[0] == field[1];
    return (Difference){is_alike && code[0] == OP_sub && code[1] == OP_return, argument[0], field[0]};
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

static bool read_keys(ValueSlot *slots, size_t count, Difference difference) {
    for (ValueSlot *slot = slots; slot < slots + count; slot++) {
        if (!read_number_at(slot->val, difference.field, &slot->key))
            return false;
        if (difference.is_descending)
            slot->key = -slot->key;
    }
    return true;
}

/* With a NaN they are tied. */
static inline bool overtakes(ValueSlot *later, ValueSlot *earlier, Order *order) {
    return order->has_keys ? later->key < earlier->key : js_array_cmp_generic(later, earlier, order->context) < 0;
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
    if (count >= 16 && !overtakes(right, right - 1, order))
        return;
    memcpy(spare, slots, half * sizeof *slots);
    for (ValueSlot *left = spare; left < spare + half;) {
        bool takes_right = right < end && overtakes(right, left, order);
        *slots++ = takes_right ? *right++ : *left++;
    }
}

static void merge_sort(ValueSlot *slots, size_t count, struct array_sort_context *context) {
    ValueSlot *spare = js_malloc(context->ctx, (count / 2 + 1) * sizeof *slots);
    Difference difference = as_difference(context->method);
    Order order = {context, difference.is_known && read_keys(slots, count, difference)};
    if (spare)
        merge_halves(slots, count, spare, &order);
    else
        context->exception = 1;
    js_free(context->ctx, spare);
}
