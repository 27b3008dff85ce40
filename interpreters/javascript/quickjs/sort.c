/* `Array.prototype.sort`. Nearly all of its time goes to the script's comparisons, and merging needs
 * fewer of them than QuickJS's quicksort. A comparison gets the later element first, as in V8, so that
 * one that never returns 0, such as `a < b ? -1 : 1`, orders ties as it does in Node. */

/* `spare` has room for half of the slots. */
static void merge_halves(ValueSlot *slots, size_t count, ValueSlot *spare, void *order) {
    if (count < 2)
        return;
    size_t half = count / 2;
    ValueSlot *right = slots + half, *end = slots + count;
    merge_halves(slots, half, spare, order);
    merge_halves(right, count - half, spare, order);
    /* This makes sorted input cheap. */
    if (count >= 16 && js_array_cmp_generic(right, right - 1, order) >= 0)
        return;
    memcpy(spare, slots, half * sizeof *slots);
    for (ValueSlot *left = spare; left < spare + half;) {
        bool takes_right = right < end && js_array_cmp_generic(right, left, order) < 0;
        *slots++ = takes_right ? *right++ : *left++;
    }
}

static void merge_sort(ValueSlot *slots, size_t count, struct array_sort_context *order) {
    ValueSlot *spare = js_malloc(order->ctx, (count / 2 + 1) * sizeof *slots);
    if (spare)
        merge_halves(slots, count, spare, order);
    else
        order->exception = 1;
    js_free(order->ctx, spare);
}
