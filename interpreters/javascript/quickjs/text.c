/* Short cuts for the short strings that scripts mostly handle. */

/* libc's `memchr` needs a longer search than this to make up for its start. */
#define SHORT_SEARCH 24

static inline const uint8_t *find_byte(const uint8_t *bytes, int byte, size_t count) {
    for (const uint8_t *end = bytes + min_uint32(count, SHORT_SEARCH); bytes < end; bytes++) {
        if (*bytes == byte)
            return bytes;
    }
    return count > SHORT_SEARCH ? memchr(bytes, byte, count - SHORT_SEARCH) : NULL;
}

static inline bool is_string_or_int(JSValueConst value) {
    return JS_VALUE_GET_TAG(value) == JS_TAG_STRING || JS_VALUE_GET_TAG(value) == JS_TAG_INT;
}

/* `string + more`, which takes both. Digits go straight into the result. */
static JSValue append_text(JSContext *ctx, JSValue string, JSValue more) {
    JSString *start = JS_VALUE_GET_STRING(string);
    if (JS_VALUE_GET_TAG(more) != JS_TAG_INT || start->is_wide_char || start->len > JS_STRING_ROPE_SHORT_LEN)
        return JS_ConcatString(ctx, string, more);
    char digits[16];
    size_t count = i32toa(digits, JS_VALUE_GET_INT(more));
    JSString *joined = js_alloc_string(ctx, start->len + count, false);
    if (joined) {
        memcpy(str8(joined), str8(start), start->len);
        memcpy(str8(joined) + start->len, digits, count);
        str8(joined)[joined->len] = 0;
    }
    JS_FreeValue(ctx, string);
    return joined ? JS_MKPTR(JS_TAG_STRING, joined) : JS_EXCEPTION;
}

static bool is_ascii_string(JSString *string) {
    if (string->is_wide_char)
        return false;
    const uint8_t *at = str8(string), *end = at + string->len;
    while (at < end && *at < 0x80)
        at++;
    return at == end;
}

/* Takes the string. */
static JSValue change_ascii_case(JSContext *ctx, JSValue string, bool to_lower) {
    JSString *old = JS_VALUE_GET_STRING(string);
    size_t length = old->len;
    JSString *changed = js_alloc_string(ctx, length, false);
    if (changed) {
        uint8_t *from = str8(old), *to = str8(changed), first = to_lower ? 'A' : 'a';
        for (size_t at = 0; at < length; at++)
            to[at] = (uint8_t)(from[at] - first) < 26 ? from[at] ^ ('a' - 'A') : from[at];
        to[length] = 0;
    }
    JS_FreeValue(ctx, string);
    return changed ? JS_MKPTR(JS_TAG_STRING, changed) : JS_EXCEPTION;
}
