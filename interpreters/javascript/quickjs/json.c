/* Short cuts for the JSON of plain data. All else is left to QuickJS and to src/native/json.rs. */

#include "decimal.h"

/* Less than src/native/json.rs allows. */
#define MAX_PLAIN_DEPTH 64

/* The bytes are known to be a JSON number. */
static JSValue read_number(const uint8_t *start, const uint8_t *end) {
    JSATODTempMem memory;
    double number;
    if (!read_short_decimal(start, end, &number))
        number = js_atod((const char *)start, NULL, 10, 0, &memory);
    return js_number(number);
}

/* Reads the rest of a string as the next token, if it is ASCII with no escape. */
static bool read_ascii_string(JSParseState *s, const uint8_t **position) {
    const uint8_t *start = *position, *at = start;
    /* The text ends with a zero. */
    while (*at != '"' && *at != '\\' && *at >= ' ' && *at < 0x80)
        at++;
    if (*at != '"' || at - start > JS_STRING_LEN_MAX)
        return false;
    JSValue string = js_new_string8_len(s->ctx, (const char *)start, at - start);
    if (JS_IsException(string))
        return false;
    s->token.val = TOK_STRING;
    s->token.u.str.sep = '"';
    s->token.u.str.str = string;
    *position = at + 1;
    return true;
}

typedef struct {
    StringBuffer out;
    /* One level of indentation, or NULL. */
    JSString *gap;
    JSObject *object_prototype, *array_prototype;
    /* The objects that are being written. */
    JSObject *open[MAX_PLAIN_DEPTH];
    int depth;
} Writer;

/* Each `write_` function gives false if the value is not plain. */
static bool write_value(Writer *writer, JSValueConst value);

static inline int write_byte(StringBuffer *out, uint8_t byte) {
    if (out->is_wide_char || out->len >= out->size)
        return string_buffer_putc8(out, byte);
    /* `str8` would look at what kind of string it is. */
    ((uint8_t *)(out->str + 1))[out->len++] = byte;
    return 0;
}

/* How many of the string's first units are bytes that need no escape. */
static inline int plain_bytes(JSString *string) {
    if (string->is_wide_char)
        return 0;
    const uint8_t *start = str8(string), *end = start + string->len, *at = start;
    while (at < end && *at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at - start;
}

static bool write_string(Writer *writer, JSString *string) {
    StringBuffer *out = &writer->out;
    int length = string->len, written = 0;
    write_byte(out, '"');
    for (int at = plain_bytes(string); at < length; at++) {
        int unit = string_get(string, at);
        if (is_surrogate(unit)) {
            if (!is_hi_surrogate(unit) || ++at == length || !is_lo_surrogate(string_get(string, at)))
                return false;
        } else if (unit < ' ' || unit == '"' || unit == '\\') {
            static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
            const char *found = memchr(escaped, unit, sizeof escaped - 1);
            if (!found)
                return false;
            string_buffer_concat(out, string, written, at);
            write_byte(out, '\\');
            write_byte(out, letters[found - escaped]);
            written = at + 1;
        }
    }
    string_buffer_concat(out, string, written, length);
    return !write_byte(out, '"');
}

static void break_line(Writer *writer, int depth) {
    if (!writer->gap)
        return;
    write_byte(&writer->out, '\n');
    while (depth-- > 0)
        string_buffer_concat(&writer->out, writer->gap, 0, writer->gap->len);
}

/* Writes the bracket or the comma that comes before a member. */
static void start_member(Writer *writer, char mark) {
    write_byte(&writer->out, mark);
    break_line(writer, writer->depth);
}

static bool end_members(Writer *writer, bool is_empty, const char *brackets) {
    if (is_empty)
        write_byte(&writer->out, brackets[0]);
    else
        break_line(writer, writer->depth - 1);
    return !write_byte(&writer->out, brackets[1]);
}

static bool write_array(Writer *writer, JSObject *array) {
    uint32_t count = array->u.array.count;
    JSValue length = array->prop[0].u.value;
    if (JS_VALUE_GET_TAG(length) != JS_TAG_INT || JS_VALUE_GET_INT(length) != count)
        return false;
    for (uint32_t index = 0; index < count; index++) {
        JSValue item = array->u.array.u.values[index];
        start_member(writer, index ? ',' : '[');
        if (!write_value(writer, JS_IsUndefined(item) ? JS_NULL : item))
            return false;
    }
    return end_members(writer, count == 0, "[]");
}

static bool write_object(Writer *writer, JSObject *object) {
    JSContext *ctx = writer->out.ctx;
    JSShapeProperty *keys = get_shape_prop(object->shape);
    bool is_empty = true;
    for (int index = 0; index < object->shape->prop_count; index++) {
        JSAtom key = keys[index].atom;
        uint32_t unused;
        if (key == JS_ATOM_NULL || !(keys[index].flags & JS_PROP_ENUMERABLE))
            continue;
        /* A getter would run code, and indices are listed in another order. */
        if ((keys[index].flags & JS_PROP_TMASK) || JS_AtomIsArrayIndex(ctx, &unused, key))
            return false;
        JSString *name = ctx->rt->atom_array[key];
        JSValue value = object->prop[index].u.value;
        if (name->atom_type != JS_ATOM_TYPE_STRING || JS_IsUndefined(value))
            continue;
        start_member(writer, is_empty ? '{' : ',');
        is_empty = false;
        if (!write_string(writer, name))
            return false;
        write_byte(&writer->out, ':');
        if (writer->gap)
            write_byte(&writer->out, ' ');
        if (!write_value(writer, value))
            return false;
    }
    return end_members(writer, is_empty, "{}");
}

static bool write_container(Writer *writer, JSObject *p) {
    JSObject *prototype = p->shape->proto;
    bool is_array = p->class_id == JS_CLASS_ARRAY && p->fast_array && prototype == writer->array_prototype;
    bool is_object = p->class_id == JS_CLASS_OBJECT && prototype == writer->object_prototype;
    if (!(is_array || is_object) || writer->depth == MAX_PLAIN_DEPTH || find_own_property1(p, JS_ATOM_toJSON))
        return false;
    for (int level = 0; level < writer->depth; level++) {
        if (writer->open[level] == p)
            return false;
    }
    writer->open[writer->depth++] = p;
    bool is_plain = is_array ? write_array(writer, p) : write_object(writer, p);
    writer->depth--;
    return is_plain;
}

static bool write_value(Writer *writer, JSValueConst value) {
    switch (JS_VALUE_GET_NORM_TAG(value)) {
    case JS_TAG_OBJECT:
        return write_container(writer, JS_VALUE_GET_OBJ(value));
    case JS_TAG_STRING:
        return write_string(writer, JS_VALUE_GET_STRING(value));
    case JS_TAG_STRING_ROPE: {
        JSValue flat = JS_ToString(writer->out.ctx, value);
        bool is_plain = write_value(writer, flat);
        JS_FreeValue(writer->out.ctx, flat);
        return is_plain;
    }
    case JS_TAG_INT: {
        char digits[16];
        size_t length = i32toa(digits, JS_VALUE_GET_INT(value));
        return !string_buffer_write8(&writer->out, (uint8_t *)digits, length);
    }
    case JS_TAG_FLOAT64: {
        char room[DECIMAL_ROOM], *end = room + DECIMAL_ROOM;
        char *start = write_short_decimal(end, JS_VALUE_GET_FLOAT64(value));
        if (start)
            return !string_buffer_write8(&writer->out, (uint8_t *)start, end - start);
        /* The host would take a larger one, written in full, for an integer. */
        return fabs(JS_VALUE_GET_FLOAT64(value)) < 0x1p63 && !string_buffer_concat_value(&writer->out, value);
    }
    case JS_TAG_BOOL:
    case JS_TAG_NULL:
        return !string_buffer_concat_value(&writer->out, value);
    default:
        return false;
    }
}

/* The JSON of a value that is made only of ordinary objects, arrays, strings, numbers, booleans and
 * null, or else `undefined`. It runs none of the script's code, so the caller can start again. */
JSValue plain_json(JSContext *ctx, JSValueConst value, JSValueConst gap) {
    Writer writer;
    writer.gap = JS_IsString(gap) && !JS_IsEmptyString(gap) ? JS_VALUE_GET_STRING(gap) : NULL;
    writer.object_prototype = JS_VALUE_GET_OBJ(ctx->class_proto[JS_CLASS_OBJECT]);
    writer.array_prototype = JS_VALUE_GET_OBJ(ctx->class_proto[JS_CLASS_ARRAY]);
    writer.depth = 0;
    if (find_own_property1(writer.object_prototype, JS_ATOM_toJSON) ||
        find_own_property1(writer.array_prototype, JS_ATOM_toJSON) ||
        writer.array_prototype->shape->proto != writer.object_prototype)
        return JS_UNDEFINED;
    string_buffer_init(ctx, &writer.out, 48);
    if (write_value(&writer, value) || writer.out.error_status)
        return string_buffer_end(&writer.out);
    string_buffer_free(&writer.out);
    return JS_UNDEFINED;
}
