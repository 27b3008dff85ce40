//! `read_file`, `write_file` and `list_dir`, inside the granted directories.

use std::sync::LazyLock;

use rhai::{Array, Engine};
use wasi::{Errno, Fd};

use crate::diagnostic::{Diagnostic, Fallible};
use crate::syscalls::{self, File};

static GRANTS: LazyLock<Vec<(Fd, String)>> = LazyLock::new(syscalls::grants);

pub fn register(engine: &mut Engine) {
    engine
        .register_fn("read_file", read_file)
        .register_fn("write_file", write_file)
        .register_fn("list_dir", list_dir);
}

fn read_file(path: &str) -> Fallible<String> {
    let bytes = in_grant("read", path, |grant, path| File::open(grant, path)?.read_all())?;
    decode(bytes).ok_or_else(|| {
        Diagnostic::new(format!("cannot read `{path}`: it is not text in UTF-8 or UTF-16"))
            .help("if it is text in another encoding, save it as UTF-8")
            .into()
    })
}

fn write_file(path: &str, text: &str) -> Fallible<()> {
    in_grant("write", path, |grant, path| {
        let file = match File::create(grant, path) {
            Err(wasi::ERRNO_NOENT) => {
                create_parents(grant, path).and_then(|()| File::create(grant, path))
            }
            result => result,
        };
        file?.write_all(text.as_bytes())
    })
}

fn create_parents(grant: Fd, path: &str) -> Result<(), Errno> {
    path.match_indices('/').try_for_each(|(end, _)| {
        match syscalls::create_directory(grant, &path[..end]) {
            Err(wasi::ERRNO_EXIST) => Ok(()),
            result => result,
        }
    })
}

fn list_dir(path: &str) -> Fallible<Array> {
    let names = in_grant("list", path, |grant, path| File::open_directory(grant, path)?.names())?;
    Ok(names.into_iter().filter(|name| name != "." && name != "..").map(Into::into).collect())
}

/// Drops a byte-order mark, and reads UTF-16 with one or, by its zero bytes, without.
fn decode(mut bytes: Vec<u8>) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, []) = bytes.as_chunks() else { return None };
        char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
    };
    match bytes.as_slice() {
        [0xFF, 0xFE, 0, 0, ..] => return None,
        [0xFF, 0xFE, rest @ ..] => return utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => return utf16(rest, u16::from_be_bytes),
        [1..0x80, 0, 1..0x80, 0, ..] => return utf16(&bytes, u16::from_le_bytes),
        [0, 1..0x80, 0, 1..0x80, ..] => return utf16(&bytes, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, ..] => drop(bytes.drain(..3)),
        _ => {}
    }
    bytes.shrink_to_fit();
    String::from_utf8(bytes).ok()
}

/// Runs `action` on the most specific grant that holds `path`, and the path within it.
fn in_grant<T>(
    verb: &str,
    path: &str,
    action: impl FnOnce(Fd, &str) -> Result<T, Errno>,
) -> Fallible<T> {
    let cannot = |why: &str| Diagnostic::new(format!("cannot {verb} `{path}`: {why}"));
    let grant_it = || {
        let flag = if verb == "write" { "--dir-rw" } else { "--dir" };
        let names: Vec<_> = GRANTS.iter().map(|(_, name)| format!("`{name}`")).collect();
        let granted = if names.is_empty() { "none".into() } else { names.join(", ") };
        format!("grant a directory with `{flag} HOST[::GUEST]`; granted now: {granted}")
    };
    let parts = components(path);
    let (grant, inside) = GRANTS
        .iter()
        // An absolute path is never looked up in `.`, where it would name the wrong file.
        .filter(|(_, name)| name.starts_with('/') || !path.starts_with('/'))
        .filter_map(|(fd, name)| Some((*fd, parts.strip_prefix(components(name).as_slice())?)))
        .min_by_key(|(_, inside)| inside.len())
        .ok_or_else(|| cannot("it is outside every granted directory").help(grant_it()))?;

    let inside = if inside.is_empty() { ".".into() } else { inside.join("/") };
    action(grant, &inside).map_err(|errno| {
        let error = match errno {
            wasi::ERRNO_ROFS => cannot("its directory is granted read-only")
                .help("grant it with `--dir-rw`; `--dry-run` and `--mode plan` refuse all writes"),
            wasi::ERRNO_PERM | wasi::ERRNO_NOTCAPABLE => {
                cannot("the path leads outside its granted directory").help(grant_it())
            }
            wasi::ERRNO_NOTSUP => cannot("it is not a regular file or a directory"),
            wasi::ERRNO_NOENT => cannot("no such file or directory"),
            wasi::ERRNO_ACCES => cannot("permission was refused"),
            wasi::ERRNO_ISDIR | wasi::ERRNO_BADF => cannot("it is a directory"),
            wasi::ERRNO_NOTDIR => cannot("not a directory"),
            other => cannot(other.message().trim_end_matches('.')),
        };
        error.into()
    })
}

fn components(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !["", "."].contains(part)).collect()
}
