//! Replaces libc's `memcmp`, which goes a byte at a time. Each key of a map is found by it.
#![allow(unsafe_code, reason = "it has the name and the signature of a C function")]

#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    // SAFETY: the caller vouches for `len` bytes at each pointer, and no read goes past them.
    unsafe {
        let difference = |at| i32::from(*left.add(at)) - i32::from(*right.add(at));
        if len < 4 {
            return (0..len).map(difference).find(|&it| it != 0).unwrap_or(0);
        }
        let word = |bytes: *const u8, at| bytes.add(at).cast::<u32>().read_unaligned();
        let mut at = 0;
        loop {
            let unlike = word(left, at) ^ word(right, at);
            if unlike != 0 {
                return difference(at + unlike.trailing_zeros() as usize / 8);
            }
            if at == len - 4 {
                return 0;
            }
            at = (at + 4).min(len - 4);
        }
    }
}
