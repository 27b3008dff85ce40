//! The interpreters as native code, which the build script compiled, so that no first run has to.

/// The hash of each module, and its code.
static CODE: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/shipped.rs"));

/// A module's code, if it is shipped. An older processor, or other settings, may still refuse it.
pub(super) fn code(module_hash: &str) -> Option<&'static [u8]> {
    CODE.iter().find(|(hash, _)| *hash == module_hash).map(|&(_, code)| code)
}
