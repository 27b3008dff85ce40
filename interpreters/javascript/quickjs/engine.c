/* QuickJS-ng, with the changes that this interpreter needs. recipe.sh takes its source from the pinned
 * rquickjs-sys, and applies the patches of this folder. They add little but calls to the functions
 * below, which are compiled with it, since they need its private types. */
#include "quickjs.h"

struct JSArena;
struct JSObject;
struct JSParseState;
struct JSShape;
struct JSStackFrame;
struct JSString;
struct ValueSlot;
struct array_sort_context;

/* heap.c. recipe.sh turns each change of a reference count into one of these. */
#define RETAIN(block) retain(&JS_REF_COUNT(block))
#define RELEASE(block) release(&JS_REF_COUNT(block))
static inline void retain(int *count);
static inline int release(int *count);
static int arena_blocks(int size_class);
static inline bool has_other_arena(struct JSArena *arena);

/* objects.c */
static void keep_shape(struct JSShape *shape);
static void release_shapes(JSRuntime *rt);
static inline int define_new(JSContext *ctx, JSValueConst object, JSAtom key, JSValue value, int flags);
static inline bool is_array_name(struct JSObject *object, JSAtom key);
static inline bool string_method(JSContext *ctx, JSValueConst value, JSAtom key, JSValue *method);
static inline bool next_array_item(JSValueConst iterator, JSValueConst next, JSValue *stack);

/* text.c */
static inline const uint8_t *find_byte(const uint8_t *bytes, int byte, size_t count);
static inline bool is_string_or_int(JSValueConst value);
static JSValue append_text(JSContext *ctx, JSValue string, JSValue more);
static bool is_ascii_string(struct JSString *string);
static JSValue change_ascii_case(JSContext *ctx, JSValue string, bool to_lower);

/* json.c */
JSValue plain_json(JSContext *ctx, JSValueConst value, JSValueConst gap);
static JSValue read_number(const uint8_t *start, const uint8_t *end);
static bool read_ascii_string(struct JSParseState *s, const uint8_t **position);

/* sort.c */
static void merge_sort(struct ValueSlot *slots, size_t count, struct array_sort_context *order);

/* sites.c */
typedef struct {
    int line, column;
} Place;
static Place token_place(struct JSParseState *s);
#define emit_place(s, place) emit_source_loc_at(s, (place).line, (place).column)
static void note_wait(JSContext *ctx, JSValueConst resolve, JSValueConst awaited);
static void note_stop(struct JSStackFrame *frame);

/* calls.c */
static bool refuse_unawaited(JSContext *ctx, struct JSObject *object, int flags);

#include "quickjs.c"

#include "calls.c"
#include "json.c"
#include "objects.c"
#include "sites.c"
#include "sort.c"
#include "text.c"

/* This uses objects.c. */
#include "heap.c"

/* Adds to the functions of src/native. */
int add_engine_functions(JSContext *ctx, JSValueConst native) {
    static const JSCFunctionListEntry functions[] = {
        JS_CFUNC_DEF("currentSite", 0, current_site),
        JS_CFUNC_DEF("waitingSite", 1, waiting_site),
        JS_CFUNC_DEF("watch", 1, watch),
        JS_CFUNC_DEF("lastStop", 0, last_stop),
        JS_CFUNC_DEF("siteFrames", 1, site_frames),
        JS_CFUNC_DEF("setCallPrototype", 1, set_call_prototype),
        JS_CFUNC_DEF("callPromise", 0, call_promise),
        JS_CFUNC_MAGIC_DEF("fulfil", 2, settle, false),
        JS_CFUNC_MAGIC_DEF("reject", 2, settle, true),
    };
    return JS_SetPropertyFunctionList(ctx, native, functions, countof(functions));
}
