//! The host's imports, as docs/reference/interpreters.md defines them.
//!
//! They are not taken from `interpreters/common`, because cargo hashes the absolute path of a crate
//! outside the workspace into its symbols, and the module would differ from one checkout to the next.
#![allow(unsafe_code, reason = "calls the host's imports")]

mod imports {
    #[link(wasm_import_module = "strategy_v1")]
    unsafe extern "C" {
        pub fn dispatch(request: *const u8, len: usize) -> usize;
        pub fn reply(buffer: *mut u8);
        pub fn output(json: *const u8, len: usize);
        pub fn fail(error: *const u8, len: usize) -> !;
        pub fn call_start(request: *const u8, len: usize) -> i64;
        pub fn call_wait(timeout_ns: i64, len: *mut usize) -> i64;
        pub safe fn call_cancel(seq: i64);
    }

    #[link(wasm_import_module = "strategy_script_v1")]
    unsafe extern "C" {
        pub fn source(buffer: *mut u8, capacity: usize) -> usize;
        pub fn input(buffer: *mut u8, capacity: usize) -> usize;
        pub fn language(buffer: *mut u8, capacity: usize) -> usize;
        pub fn resolve(name: *const u8, len: usize) -> usize;
        pub fn note(json: *const u8, len: usize);
        pub fn raise(error: *const u8, len: usize);
        pub safe fn cell_number() -> i64;
    }

    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    unsafe extern "C" {
        pub fn fd_prestat_get(fd: u32, tag_and_len: *mut [usize; 2]) -> u32;
        pub fn fd_prestat_dir_name(fd: u32, buffer: *mut u8, len: usize) -> u32;
        pub fn random_get(buffer: *mut u8, len: usize) -> u32;
    }
}

pub use imports::{call_cancel, cell_number};

pub fn source() -> String {
    offered(imports::source)
}

pub fn input() -> String {
    offered(imports::input)
}

pub fn language() -> String {
    offered(imports::language)
}

/// Tells the host `{KIND: JSON}`.
pub fn note(kind: &str, json: &serde_json::Value) {
    let note = format!("{{\"{kind}\":{json}}}");
    // SAFETY: the host only reads.
    unsafe { imports::note(note.as_ptr(), note.len()) }
}

pub fn output(json: &str) {
    // SAFETY: the host only reads.
    unsafe { imports::output(json.as_ptr(), json.len()) }
}

pub fn fail(json: &str) -> ! {
    // SAFETY: the host only reads.
    unsafe { imports::fail(json.as_ptr(), json.len()) }
}

/// Fails a REPL's cell, and returns.
pub fn raise(json: &str) {
    // SAFETY: the host only reads.
    unsafe { imports::raise(json.as_ptr(), json.len()) }
}

/// Makes libc ask again for the directories and the environment, when it next needs them.
pub fn forget_grants() {
    unsafe extern "C" {
        fn __wasilibc_reset_preopens();
        fn __wasilibc_deinitialize_environ();
    }
    // SAFETY: nothing that points into either is held from one cell to the next.
    unsafe {
        __wasilibc_reset_preopens();
        __wasilibc_deinitialize_environ();
    }
}

/// Makes a call, and waits for its reply.
pub fn dispatch(request: &str) -> String {
    // SAFETY: the host only reads, and gives the length of its reply.
    unsafe { reply(imports::dispatch(request.as_ptr(), request.len())) }
}

/// Asks which tool `tools.SERVER.NAME` means. The answer has the form of a call's reply.
pub fn resolve_tool(name: &str) -> String {
    // SAFETY: as for `dispatch`.
    unsafe { reply(imports::resolve(name.as_ptr(), name.len())) }
}

pub fn call_start(request: &str) -> i64 {
    // SAFETY: the host only reads.
    unsafe { imports::call_start(request.as_ptr(), request.len()) }
}

/// The number and the reply of the next call to be answered, unless the time passes first.
pub fn call_wait(timeout_ns: i64) -> Option<(i64, String)> {
    let mut len = 0;
    // SAFETY: with a call's number, the host gives the length of its reply.
    unsafe {
        let seq = imports::call_wait(timeout_ns, &raw mut len);
        (seq > 0).then(|| (seq, reply(len)))
    }
}

pub fn random(bytes: &mut [u8]) {
    // SAFETY: the host writes within `bytes`.
    let errno = unsafe { imports::random_get(bytes.as_mut_ptr(), bytes.len()) };
    assert_eq!(errno, 0, "the host gave no random bytes");
}

/// The names of the granted directories, those of the libraries included.
pub fn directories() -> Vec<String> {
    let name = |fd| {
        let mut stat = [0; 2];
        // SAFETY: the host writes two words, and then as many bytes as the second says.
        unsafe {
            if imports::fd_prestat_get(fd, &raw mut stat) != 0 {
                return None;
            }
            let mut name = vec![0; stat[1]];
            imports::fd_prestat_dir_name(fd, name.as_mut_ptr(), name.len());
            String::from_utf8(name).ok()
        }
    };
    (3..).map_while(name).collect()
}

/// # Safety
/// `len` must be the length that the host last announced.
unsafe fn reply(len: usize) -> String {
    let mut bytes = vec![0; len];
    unsafe { imports::reply(bytes.as_mut_ptr()) };
    String::from_utf8(bytes).expect("the host sends UTF-8")
}

fn offered(copy: unsafe extern "C" fn(*mut u8, usize) -> usize) -> String {
    // SAFETY: the host writes only what fits, and gives the whole length either way.
    let bytes = unsafe {
        let mut bytes = vec![0; copy(std::ptr::null_mut(), 0)];
        copy(bytes.as_mut_ptr(), bytes.len());
        bytes
    };
    String::from_utf8(bytes).expect("the host sends UTF-8")
}
