//! How wasmtime is set up: for determinism, for interruption, and for the address space at hand.

use std::num::NonZeroUsize;

use rustix::process::{Resource, getrlimit};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use super::meter::MAX_TABLE_ELEMENTS;
use super::settings;
use super::trap::KEPT_FRAMES;
use crate::base::memory;

/// Enough for CPython to meet its own limit on recursion first.
const GUEST_STACK: usize = 8 << 20;
/// Tools are polled on the guest's stack, so a guest at full depth must still leave them room.
const HOST_STACK: usize = 2 << 20;

/// An engine that allocates each sandbox when it is needed.
pub(super) fn plain() -> wasmtime::Result<Engine> {
    Engine::new(&config())
}

/// How many of `wanted` sandboxes to lay out. `ulimit -d` counts their stacks and tables at once,
/// used or not, so under that they take only an eighth of what is left.
pub(super) fn affordable_slots(wanted: u32) -> u32 {
    let slot_bytes = GUEST_STACK + HOST_STACK + MAX_TABLE_ELEMENTS * size_of::<usize>();
    let affordable = memory::left_for_data().map_or(u64::MAX, |left| left / 8 / slot_bytes as u64);
    wanted.min(affordable.try_into().unwrap_or(u32::MAX))
}

/// An engine with `slots` sandboxes laid out in advance; `None` if the address space is refused.
pub(super) fn pooled(slots: u32) -> Option<Engine> {
    if slots == 0 || address_space_is_limited() {
        return None;
    }
    let mut pool = PoolingAllocationConfig::new();
    pool.total_tables(slots).total_stacks(slots);
    // A guest that throws exceptions keeps them in a heap, which takes the place of a memory.
    pool.total_gc_heaps(slots).total_memories(slots.saturating_mul(2));
    // Instances are only counted, and a component makes many.
    pool.total_core_instances(u32::MAX).total_component_instances(u32::MAX);
    pool.table_elements(MAX_TABLE_ELEMENTS);
    // Resetting the few pages that a run dirtied is far cheaper than faulting them in again, but
    // only if the kernel can say which they are.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Yes).linear_memory_keep_resident(1 << 20);
    }
    pool.table_keep_resident(64 << 10);
    Engine::new(config().allocation_strategy(pool)).ok()
}

fn config() -> Config {
    let mut config = settings::for_code();
    config.max_wasm_stack(GUEST_STACK).async_stack_size(GUEST_STACK + HOST_STACK);
    config.wasm_backtrace_max_frames(NonZeroUsize::new(KEPT_FRAMES));
    leave_out_avx512(&mut config);
    if address_space_is_limited() {
        // Checks in the code take the place of 4 GiB of guard pages.
        config.memory_reservation(0).memory_reservation_for_growth(64 << 20).memory_guard_size(0);
    }
    config
}

/// Cached code serves only a processor with the very same features. Without these, which 128-bit
/// vectors gain little from, that is every x86-64 with AVX2, so an image's cache travels.
#[allow(unsafe_code)]
fn leave_out_avx512(config: &mut Config) {
    const FLAGS: [&str; 7] = [
        "has_avx512bitalg",
        "has_avx512dq",
        "has_avx512f",
        "has_avx512vbmi",
        "has_avx512vl",
        "has_avx512vnni",
        "has_avx_vnni",
    ];
    for flag in FLAGS.into_iter().filter(|_| cfg!(target_arch = "x86_64")) {
        // SAFETY: this only keeps the compiler from instructions that the processor may have.
        unsafe { config.cranelift_flag_set(flag, "false") };
    }
}

fn address_space_is_limited() -> bool {
    getrlimit(Resource::As).current.is_some()
}
