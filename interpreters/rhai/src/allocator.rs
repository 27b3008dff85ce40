//! A size-class allocator for the small blocks that nearly every Rhai value is made of.
//!
//! It is several times cheaper than the system allocator, and hands out neighbouring addresses, so
//! a short run dirties few pages of the snapshot.
#![allow(unsafe_code, reason = "an allocator deals in raw memory")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

const STEP: usize = 8;
const LARGEST: usize = 512;
const CHUNK: Layout = Layout::new::<[u64; 8 * 1024]>();

#[global_allocator]
static ALLOCATOR: SizeClasses = SizeClasses {
    free: [const { Cell::new(ptr::null_mut()) }; LARGEST / STEP],
    next: Cell::new(ptr::null_mut()),
    left: Cell::new(0),
};

/// Gives up the holes that setting up left all over the heap, and starts a fresh chunk.
pub fn start_afresh() {
    ALLOCATOR.free.iter().for_each(|list| list.set(ptr::null_mut()));
    ALLOCATOR.refill();
}

struct SizeClasses {
    /// For each class, the first free block, which starts with a pointer to the next.
    free: [Cell<*mut u8>; LARGEST / STEP],
    /// The unused end of the current chunk.
    next: Cell<*mut u8>,
    left: Cell<usize>,
}

// SAFETY: a guest has one thread.
unsafe impl Sync for SizeClasses {}

fn class(layout: Layout) -> Option<usize> {
    (layout.size() <= LARGEST && layout.align() <= STEP).then(|| (layout.size() - 1) / STEP)
}

impl SizeClasses {
    #[cold]
    fn refill(&self) -> bool {
        // SAFETY: `CHUNK` is not empty.
        let chunk = unsafe { System.alloc(CHUNK) };
        self.next.set(chunk);
        self.left.set(if chunk.is_null() { 0 } else { CHUNK.size() });
        !chunk.is_null()
    }

    #[inline(never)]
    fn carve(&self, size: usize) -> *mut u8 {
        if self.left.get() < size && !self.refill() {
            return ptr::null_mut();
        }
        self.left.set(self.left.get() - size);
        self.next.replace(self.next.get().wrapping_add(size))
    }
}

// SAFETY: a block is carved once from a chunk that is never freed, at a multiple of `STEP`, and is
// afterwards either in use or on the list of its own class. It has room for the list's pointer.
unsafe impl GlobalAlloc for SizeClasses {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(class) = class(layout) else { return unsafe { System.alloc(layout) } };
        let block = self.free[class].get();
        if block.is_null() {
            return self.carve((class + 1) * STEP);
        }
        self.free[class].set(unsafe { block.cast::<*mut u8>().read() });
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match class(layout) {
            Some(class) => unsafe {
                block.cast::<*mut u8>().write(self.free[class].replace(block));
            },
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        let new = unsafe { Layout::from_size_align_unchecked(size, old.align()) };
        match (class(old), class(new)) {
            (None, None) => unsafe { System.realloc(block, old, size) },
            (from, to) if from == to => block,
            _ => unsafe {
                let moved = self.alloc(new);
                if !moved.is_null() {
                    ptr::copy_nonoverlapping(block, moved, old.size().min(size));
                    self.dealloc(block, old);
                }
                moved
            },
        }
    }
}
