/* A run pays for each page that it writes to, in time and in memory. So the values of the snapshot
 * are immortal, which spares their reference counts, and a run's own lie close together. */

/* Any negative count is immortal. */
#define IMMORTAL (INT32_MIN / 2)
#define FIRST_ARENA_SIZE 256

static bool is_frozen;

static inline void retain(int *count) {
    if (*count >= 0)
        ++*count;
}

/* Gives 0 if that was the last reference. */
static inline int release(int *count) { return *count > 0 ? --*count : 1; }

/* Each arena holds blocks of one size. A size's arenas start small and double. */
static int arena_blocks(int size_class) {
    static uint8_t doublings[JS_ARENA_BLOCK_SIZE_COUNT];
    int size = is_frozen ? FIRST_ARENA_SIZE << doublings[size_class] : JS_ARENA_SIZE;
    doublings[size_class] += size < JS_ARENA_SIZE;
    return max_int(size / arena_block_sizes[size_class], 1);
}

/* An empty arena is kept if it is the only one with room, or a loop would make and free it each time. */
static inline bool has_other_arena(JSArena *arena) {
    return arena->free_link.next != arena->free_link.prev;
}

/* Empties a list. Each member is left as a list of its own, from which it can still be removed. */
static void dissolve(struct list_head *list) {
    struct list_head *link, *next;
    list_for_each_safe(link, next, list) {
        init_list_head(link);
    }
    init_list_head(list);
}

/* The collector never sees these again, and takes all that they refer to as alive. */
static void make_immortal(JSRuntime *rt) {
    struct list_head *link;
    list_for_each(link, &rt->gc_obj_list) {
        JS_REF_COUNT(list_entry(link, JSGCObjectHeader, link)) = IMMORTAL;
    }
    dissolve(&rt->gc_obj_list);
    for (int atom = 1; atom < rt->atom_size; atom++) {
        if (!atom_is_free(rt->atom_array[atom]))
            JS_REF_COUNT(rt->atom_array[atom]) = IMMORTAL;
    }
}

/* Uses up the free blocks that setting up left all over the heap, which a run would get first. */
static void fill_gaps(JSRuntime *rt) {
    for (int size_class = 0; size_class < JS_ARENA_BLOCK_SIZE_COUNT; size_class++) {
        while (!list_empty(&rt->arena_state.free_arena_list[size_class]))
            js_malloc_rt(rt, arena_block_sizes[size_class] - sizeof(JSMallocBlockHeader));
        /* A new arena would write to the last one, as it joined the list. */
        dissolve(&rt->arena_state.arena_list[size_class]);
    }
    /* No gap is this large, so it lies at the end of the heap. */
    static char *volatile block;
    block = malloc(1 << 20);
    uintptr_t end = (uintptr_t)block;
    free(block);
    for (size_t size = 1 << 15; size >= 8; size /= 2) {
        do {
            block = malloc(size);
        } while ((uintptr_t)block < end);
        free(block);
    }
}

/* The last step before the snapshot. The first search for cycles comes after `room` more bytes. */
void freeze_heap(JSRuntime *rt, size_t room) {
    /* The kept shapes become immortal with the rest. */
    kept_count = 0;
    JS_RunGC(rt);
    make_immortal(rt);
    fill_gaps(rt);
    is_frozen = true;
    rt->malloc_gc_threshold = rt->malloc_state.malloc_size + room;
}
